// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks on user memory registration. One attempt passes up to four of them:
 *
 *   a uverbs handler        opens the attempt, and reports it if it failed
 *     ib_rdmacg_try_charge  tells the cgroup's refusal from any other
 *     the driver's op       gives the length and access that were really used
 *     rdma_restrack_add     gives the region its number, and makes it live
 *
 * What memory it is comes from hook_dmabuf.c and hook_peer.c, beneath the op.
 * Neither keys nor addresses are ever reported.
 */
#include <linux/cgroup.h>
#include <linux/uaccess.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/uverbs_ioctl.h>

#include "attempt.h"
#include "device.h"
#include "hook.h"
#include "main.h"
#include "owner.h"
#include "resource.h"

struct rs_dereg {
	const struct ib_device *ibdev;
	u32 number;
};

/* Where an ioctl method has what was asked for. */
struct rs_request_layout {
	u16 length;
	u16 access;
	u16 fd;
};

static const struct rs_request_layout rs_dmabuf_layout = {
	UVERBS_ATTR_REG_DMABUF_MR_LENGTH, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS,
	UVERBS_ATTR_REG_DMABUF_MR_FD,
};

static const struct rs_request_layout rs_device_memory_layout = {
	UVERBS_ATTR_REG_DM_MR_LENGTH, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS,
};

/* UVERBS_ATTR_REG_MR_*, which are ABI, and which only recent headers name. */
static const struct rs_request_layout rs_any_memory_layout = { .length = 5, .access = 6, .fd = 7 };

static int rs_handler_entry(struct kretprobe_instance *call, struct pt_regs *regs,
			    enum rdmascope_method method, const struct rs_request_layout *layout,
			    bool rereg)
{
	struct rs_attempt *attempt = rs_attempt_open(call);

	if (!attempt)
		return RS_SKIP_RETURN;

	attempt->attrs = (void *)regs_get_kernel_argument(regs, 0);
	attempt->layout = layout;
	attempt->region.method = method;
	attempt->rereg = rereg;
	if (method == RDMASCOPE_METHOD_DMABUF)
		attempt->region.memory = RDMASCOPE_MEMORY_DMABUF;
	return RS_WATCH_RETURN;
}

static int rs_reg_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return rs_handler_entry(call, regs, RDMASCOPE_METHOD_ADDRESS, NULL, false);
}

static int rs_rereg_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return rs_handler_entry(call, regs, RDMASCOPE_METHOD_ADDRESS, NULL, true);
}

static int rs_dmabuf_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return rs_handler_entry(call, regs, RDMASCOPE_METHOD_DMABUF, &rs_dmabuf_layout, false);
}

static int rs_device_memory_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return rs_handler_entry(call, regs, RDMASCOPE_METHOD_DEVICE_MEMORY,
				&rs_device_memory_layout, false);
}

/* The method behind ibv_reg_mr_ex(), which takes an address or a dma-buf. */
static int rs_any_memory_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	bool by_fd = uverbs_attr_is_valid((void *)regs_get_kernel_argument(regs, 0),
					  rs_any_memory_layout.fd);

	return rs_handler_entry(call, regs,
				by_fd ? RDMASCOPE_METHOD_DMABUF : RDMASCOPE_METHOD_ADDRESS,
				&rs_any_memory_layout, false);
}

/* The kernel's own copy of a small ioctl argument, or 0. */
static u64 rs_ioctl_argument(const struct uverbs_attr_bundle *attrs, u16 id)
{
	const struct uverbs_attr *attr = uverbs_attr_get(attrs, id);

	if (IS_ERR(attr) || !uverbs_attr_ptr_is_inline(attr))
		return 0;
	return attr->ptr_attr.len == sizeof(u32) ? *(const u32 *)&attr->ptr_attr.data :
						   attr->ptr_attr.data;
}

/*
 * What was asked for, when no driver op has told us. A write() command is still
 * in the caller's memory, where it could have been changed since, so this only
 * ever describes the caller's own failure.
 */
static void rs_attempt_read_request(struct rs_attempt *attempt)
{
	const struct uverbs_attr_bundle *attrs = attempt->attrs;
	struct rs_region *region = &attempt->region;
	union {
		struct ib_uverbs_reg_mr reg;
		struct ib_uverbs_rereg_mr rereg;
	} command = {};

	if (attempt->layout) {
		region->length = rs_ioctl_argument(attrs, attempt->layout->length);
		region->access = rs_ioctl_argument(attrs, attempt->layout->access);
	} else if (!copy_from_user_nofault(&command, attrs->ucore.inbuf,
					   min(attrs->ucore.inlen, sizeof(command)))) {
		region->length = attempt->rereg ? command.rereg.length : command.reg.length;
		region->access = attempt->rereg ? command.rereg.access_flags :
						  command.reg.access_flags;
	}
}

/* Says what memory a region has, if no hook on a dma-buf or on peer memory has. */
static void rs_region_classify(struct rs_region *region)
{
	if (region->memory || region->method != RDMASCOPE_METHOD_ADDRESS)
		return;

	if (region->access & IB_ACCESS_ON_DEMAND)
		region->memory = RDMASCOPE_MEMORY_ODP;
	else if (!rs_hooks_failed(rs_peer_hooks))
		region->memory = RDMASCOPE_MEMORY_HOST;
}

/* The region as it is after a re-registration, which changes only what its flags name. */
static struct rs_region rs_region_updated(struct rs_region region, const struct rs_attempt *attempt)
{
	if (attempt->rereg_flags & IB_MR_REREG_ACCESS)
		region.access = attempt->region.access;
	if (attempt->rereg_flags & IB_MR_REREG_TRANS)
		region.length = attempt->region.length;

	/* Whatever the flags, a driver replaces a region that has a backing by registering anew. */
	if ((attempt->rereg_flags & IB_MR_REREG_TRANS) || attempt->created || !region.backing) {
		if (region.method == RDMASCOPE_METHOD_DMABUF)
			region.method = RDMASCOPE_METHOD_ADDRESS;
		region.memory = attempt->region.memory;
		region.backing = attempt->region.backing;
		rs_region_classify(&region);
	}
	region.duration_ns = ktime_get_ns() - attempt->start_ns;
	return region;
}

static void rs_attempt_changed_in_place(struct rs_attempt *attempt, struct rs_device *device)
{
	struct rs_resource *mr = rs_resource_find(device, RDMASCOPE_KIND_MR, attempt->old_number);
	struct rs_owner *owner = rs_owner_of(current);
	struct rs_resource unknown = {
		.kind = RDMASCOPE_KIND_MR, .device = device->index, .number = attempt->old_number,
	};

	owner->reregistered++;
	rs_owner_changed(owner);
	if (mr) {
		struct rs_region region = rs_region_updated(mr->mr, attempt);

		rs_resource_set_region(mr, &region);
		mr->error = 0;
	}
	rs_resource_emit(RDMASCOPE_EVENT_TYPE_MODIFY, mr ?: &unknown);
}

static void rs_handler_refused(struct rs_attempt *attempt, const struct ib_device *ibdev, int error)
{
	int fd = -1;

	if (attempt->stage != RDMASCOPE_STAGE_DRIVER)
		rs_attempt_read_request(attempt);
	if (attempt->region.method == RDMASCOPE_METHOD_DMABUF)
		fd = rs_ioctl_argument(attempt->attrs, attempt->layout->fd);
	rs_attempt_refused(attempt, ibdev, fd, error);
}

static int rs_handler_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	int error = regs_return_value(regs);
	const struct ib_ucontext *context;
	struct rs_attempt *attempt;
	struct rs_device *device;
	unsigned long flags;

	spin_lock_irqsave(&rs_lock, flags);
	attempt = rs_attempt_find();
	if (!attempt)
		goto out;

	/* Our caller's SRCU lock keeps the context. */
	context = attempt->attrs->context;
	if (error && !attempt->created) {
		spin_unlock_irqrestore(&rs_lock, flags);
		rs_handler_refused(attempt, context ? context->device : NULL, error);
		spin_lock_irqsave(&rs_lock, flags);
	} else if (context && attempt->rereg_flags && !attempt->created) {
		device = rs_device_find(context->device);
		if (device)
			rs_attempt_changed_in_place(attempt, device);
	}
	rs_attempt_close(attempt);
out:
	spin_unlock_irqrestore(&rs_lock, flags);
	return 0;
}

/* Returns the attempt if this is its outermost op: mlx5 registers inside a re-registration. */
static struct rs_attempt *rs_attempt_reach_driver(unsigned long address, u64 length, u32 access)
{
	struct rs_attempt *attempt = rs_attempt_current();

	if (!attempt || attempt->stage == RDMASCOPE_STAGE_DRIVER)
		return NULL;

	attempt->stage = RDMASCOPE_STAGE_DRIVER;
	attempt->address = address;
	attempt->region.length = length;
	attempt->region.access = access;
	return attempt;
}

/* reg_user_mr(pd, start, length, iova, access, ...) */
static void rs_driver_reg(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			  struct ftrace_regs *fregs)
{
	rs_attempt_reach_driver(rs_entry_arg(fregs, 1), rs_entry_arg(fregs, 2),
				rs_entry_arg(fregs, 4));
}

/* reg_user_mr_dmabuf(pd, offset, length, iova, fd, access, ...) */
static void rs_driver_dmabuf(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *fregs)
{
	rs_attempt_reach_driver(0, rs_entry_arg(fregs, 2), rs_entry_arg(fregs, 5));
}

/* rereg_user_mr(mr, flags, start, length, iova, access, ...) */
static void rs_driver_rereg(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	const struct ib_mr *mr = (void *)rs_entry_arg(fregs, 0);
	struct rs_attempt *attempt;

	attempt = rs_attempt_reach_driver(rs_entry_arg(fregs, 2), rs_entry_arg(fregs, 3),
					  rs_entry_arg(fregs, 5));
	if (attempt) {
		attempt->rereg_flags = rs_entry_arg(fregs, 1);
		attempt->old_number = mr->res.id;
	}
}

void rs_mr_hook_driver(struct ib_device *ibdev)
{
	rs_hook_driver_op(ibdev->ops.reg_user_mr, rs_driver_reg);
	rs_hook_driver_op(ibdev->ops.reg_user_mr_dmabuf, rs_driver_dmabuf);
	rs_hook_driver_op(ibdev->ops.rereg_user_mr, rs_driver_rereg);
}

/* ib_rdmacg_try_charge(object, device, resource) */
static int rs_charge_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	/* The root has no limits, and is where every task is unless the controller is in use. */
#if IS_ENABLED(CONFIG_CGROUP_RDMA)
	bool in_root;

	/* task_css_is_root() does not link in a module: init_css_set is not exported. */
	rcu_read_lock();
	in_root = !task_css(current, rdma_cgrp_id)->parent;
	rcu_read_unlock();
	if (in_root)
		return RS_SKIP_RETURN;
#endif
	*(const struct ib_device **)call->data = (void *)regs_get_kernel_argument(regs, 1);
	return RS_WATCH_RETURN;
}

/* An ioctl is charged before its handler runs, so there the object's type is not known. */
static int rs_charge_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	int error = regs_return_value(regs);
	struct rs_attempt *attempt;
	struct rs_device *device;
	unsigned long flags;

	if (!error)
		return 0;

	spin_lock_irqsave(&rs_lock, flags);
	attempt = rs_attempt_find();
	device = rs_device_find(*(const struct ib_device **)call->data);
	if (attempt) {
		attempt->stage = RDMASCOPE_STAGE_CGROUP;
	} else if (device) {
		struct rs_resource refusal = {
			.device = device->index, .unnumbered = true, .error = -error,
		};

		rs_resource_set_task(&refusal, current);
		rs_owner_changed(refusal.owner);
		rs_resource_emit(RDMASCOPE_EVENT_TYPE_CGROUP_LIMIT, &refusal);
	}
	spin_unlock_irqrestore(&rs_lock, flags);
	return 0;
}

static struct rs_region rs_region_of(struct rs_device *device, const struct ib_mr *mr,
				     struct rs_attempt *attempt)
{
	struct rs_region region = { .length = mr->length };
	const struct rs_resource *old;

	if (attempt && attempt->region.method == RDMASCOPE_METHOD_DEVICE_MEMORY)
		rs_attempt_read_request(attempt);
	else if (!attempt || attempt->stage != RDMASCOPE_STAGE_DRIVER)
		return region;

	if (attempt->rereg) {
		old = rs_resource_find(device, RDMASCOPE_KIND_MR, attempt->old_number);
		region = rs_region_updated(old ? old->mr : region, attempt);
		region.length = mr->length ?: region.length;
		return region;
	}

	region = attempt->region;
	region.duration_ns = ktime_get_ns() - attempt->start_ns;
	rs_region_classify(&region);
	return region;
}

/* Needs rs_lock. The region counts even without an attempt, with less known about it. */
void rs_mr_created(struct ib_mr *mr)
{
	struct rs_device *device = rs_device_find(mr->device);
	struct rs_attempt *attempt = rs_attempt_find();
	bool rereg = attempt && attempt->rereg;
	struct rs_resource *resource;
	struct rs_region region;
	struct rs_owner *owner;

	if (!device)
		return;
	if (attempt)
		attempt->created = true;

	region = rs_region_of(device, mr, attempt);
	resource = rs_resource_add(device, RDMASCOPE_KIND_MR, mr->res.id, current);
	owner = resource ? resource->owner : rs_owner_of(current);
	if (rereg) {
		owner->reregistered++;
	} else {
		owner->registered++;
		owner->by_memory[region.memory]++;
	}
	rs_owner_changed(owner);
	if (!resource)
		return;

	resource->created_ns = ktime_get_ns();
	rs_resource_set_region(resource, &region);
	rs_resource_emit(rereg ? RDMASCOPE_EVENT_TYPE_MODIFY : RDMASCOPE_EVENT_TYPE_CREATE,
			 resource);
}

/* ib_dereg_mr_user(mr, udata) frees the region, so what names it is saved here. */
static int rs_dereg_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	const struct ib_mr *mr = (void *)regs_get_kernel_argument(regs, 0);

	if (!mr->res.user)
		return RS_SKIP_RETURN;

	*(struct rs_dereg *)call->data = (struct rs_dereg){ mr->device, mr->res.id };
	return RS_WATCH_RETURN;
}

static int rs_dereg_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	const struct rs_dereg *dereg = (void *)call->data;
	struct rs_device *device;
	unsigned long flags;

	spin_lock_irqsave(&rs_lock, flags);
	device = rs_device_find(dereg->ibdev);
	if (device)
		rs_resource_release(device, RDMASCOPE_KIND_MR, dereg->number,
				    regs_return_value(regs));
	spin_unlock_irqrestore(&rs_lock, flags);
	return 0;
}

struct rs_hook rs_mr_hooks[] = {
	{ RS_RETURN_HOOK("ib_core", "ib_dereg_mr_user", rs_dereg_entry, rs_dereg_return,
			 sizeof(struct rs_dereg)) },
	{ RS_RETURN_HOOK("ib_uverbs", "ib_uverbs_reg_mr", rs_reg_entry, rs_handler_return, 0) },
	{ RS_RETURN_HOOK("ib_uverbs", "ib_uverbs_rereg_mr", rs_rereg_entry, rs_handler_return,
			 0) },
	{ RS_RETURN_HOOK("ib_uverbs", "ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR",
			 rs_dmabuf_entry, rs_handler_return, 0) },
	{ RS_RETURN_HOOK("ib_uverbs", "ib_uverbs_handler_UVERBS_METHOD_DM_MR_REG",
			 rs_device_memory_entry, rs_handler_return, 0) },
	{ RS_RETURN_HOOK("ib_uverbs", "ib_uverbs_handler_UVERBS_METHOD_REG_MR",
			 rs_any_memory_entry, rs_handler_return, 0), .optional = true },
	{ RS_RETURN_HOOK("ib_core", "ib_rdmacg_try_charge", rs_charge_entry, rs_charge_return,
			 sizeof(struct ib_device *)) },
	{}
};
