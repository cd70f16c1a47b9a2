// SPDX-License-Identifier: GPL-2.0
/* The table of live resources, from which a daemon starts and repairs its losses. */
#include <linux/module.h>
#include <linux/slab.h>

#include "backing.h"
#include "device.h"
#include "event.h"
#include "main.h"
#include "owner.h"
#include "resource.h"

static unsigned int max_resources = 2097152;
module_param(max_resources, uint, 0444);
MODULE_PARM_DESC(max_resources, "Live regions and QPs to keep track of (default 2097152)");

static LIST_HEAD(rs_changed_qps);
static unsigned int rs_resource_count;
static u64 rs_untracked;

#define rs_resource_entry(ptr) rb_entry(ptr, struct rs_resource, node)

static u64 rs_key(enum rdmascope_kind kind, u32 number)
{
	return (u64)kind << 32 | number;
}

static u64 rs_node_key(const struct rb_node *node)
{
	return rs_key(rs_resource_entry(node)->kind, rs_resource_entry(node)->number);
}

static int rs_key_compare(const void *key, const struct rb_node *node)
{
	u64 a = *(const u64 *)key, b = rs_node_key(node);

	return (a > b) - (a < b);
}

static bool rs_resource_less(struct rb_node *a, const struct rb_node *b)
{
	return rs_node_key(a) < rs_node_key(b);
}

static int rs_region_put(struct sk_buff *skb, const struct rs_region *mr)
{
	return rs_put_u64(skb, RDMASCOPE_A_RESOURCE_LENGTH, mr->length) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_RESOURCE_MEMORY, mr->memory) ||
	       (mr->duration_ns &&
		rs_put_u64(skb, RDMASCOPE_A_RESOURCE_DURATION_NS, mr->duration_ns)) ||
	       (mr->method && (rs_put_u32(skb, RDMASCOPE_A_RESOURCE_METHOD, mr->method) ||
			       rs_put_u32(skb, RDMASCOPE_A_RESOURCE_ACCESS, mr->access))) ||
	       (mr->backing &&
		rs_put_nest(skb, RDMASCOPE_A_RESOURCE_BACKING, rs_backing_put, mr->backing));
}

static int rs_queue_pair_put(struct sk_buff *skb, const struct rs_queue_pair *qp)
{
	const union ib_gid *gid = &qp->remote_gid;

	return rs_put_u32(skb, RDMASCOPE_A_RESOURCE_QP_TYPE, qp->type) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_RESOURCE_PORT, qp->port) ||
	       (qp->state >= 0 && rs_put_u32(skb, RDMASCOPE_A_RESOURCE_QP_STATE, qp->state)) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_RESOURCE_REMOTE_QPN, qp->remote_qpn) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_RESOURCE_REMOTE_LID, qp->remote_lid) ||
	       (memchr_inv(gid, 0, sizeof(*gid)) &&
		nla_put(skb, RDMASCOPE_A_RESOURCE_REMOTE_GID, sizeof(*gid), gid)) ||
	       (qp->counted &&
		nla_put(skb, RDMASCOPE_A_RESOURCE_TRAFFIC, sizeof(qp->traffic), qp->traffic));
}

int rs_resource_put(struct sk_buff *skb, const void *object)
{
	const struct rs_resource *res = object;

	if (rs_put_u32(skb, RDMASCOPE_A_RESOURCE_KIND, res->kind) ||
	    rs_put_u32(skb, RDMASCOPE_A_RESOURCE_DEVICE, res->device) ||
	    (!res->unnumbered && rs_put_u32(skb, RDMASCOPE_A_RESOURCE_NUMBER, res->number)) ||
	    rs_put_nonzero(skb, RDMASCOPE_A_RESOURCE_ERRNO, res->error))
		return -EMSGSIZE;
	if (!res->owner)
		return 0;

	if (rs_put_u64(skb, RDMASCOPE_A_RESOURCE_OWNER, res->owner->id) ||
	    rs_put_nonzero(skb, RDMASCOPE_A_RESOURCE_PID, res->pid) ||
	    nla_put_string(skb, RDMASCOPE_A_RESOURCE_COMM, res->comm) ||
	    (res->created_ns && rs_put_u64(skb, RDMASCOPE_A_RESOURCE_CREATED_NS, res->created_ns)))
		return -EMSGSIZE;

	if (res->kind == RDMASCOPE_KIND_QP)
		return rs_queue_pair_put(skb, &res->qp);
	return res->kind != RDMASCOPE_KIND_CONTEXT && rs_region_put(skb, &res->mr);
}

void rs_resource_emit(enum rdmascope_event_type type, const struct rs_resource *resource)
{
	rs_event_emit(type, RDMASCOPE_A_EVENT_RESOURCE, rs_resource_put, resource);
}

struct rs_resource *rs_resource_find(struct rs_device *device, enum rdmascope_kind kind,
				     u32 number)
{
	u64 key = rs_key(kind, number);

	return rb_entry_safe(rb_find(&key, &device->resources, rs_key_compare),
			     struct rs_resource, node);
}

void rs_resource_set_region(struct rs_resource *resource, const struct rs_region *region)
{
	struct rs_backing *old = resource->mr.backing;

	if (old && old->resource == resource)
		old->resource = NULL;
	resource->mr = *region;
	if (region->backing) {
		region->backing->users++;
		region->backing->resource = resource;
	}
	rs_backing_drop(old);
}

static void rs_resource_free(struct rs_device *device, struct rs_resource *resource)
{
	if (resource->kind == RDMASCOPE_KIND_QP)
		list_del(&resource->qp.changed);
	else if (resource->mr.backing)
		rs_resource_set_region(resource, &(struct rs_region){});
	rb_erase(&resource->node, &device->resources);
	rs_owner_drop(resource->owner);
	rs_resource_count--;
	kfree(resource);
}

/* Records who is behind a resource. A NULL task is the kernel. */
void rs_resource_set_task(struct rs_resource *resource, struct task_struct *task)
{
	resource->owner = rs_owner_of(task);
	if (!task)
		return;

	resource->pid = task_tgid_nr(task);
	/* The last byte stays zero, whatever a concurrent rename does to the rest. */
	memcpy(resource->comm, task->comm, sizeof(resource->comm) - 1);
}

/* The caller fills in the rest and emits the event. NULL if there is no room. */
struct rs_resource *rs_resource_add(struct rs_device *device, enum rdmascope_kind kind,
				    u32 number, struct task_struct *task)
{
	size_t size = kind == RDMASCOPE_KIND_QP ? sizeof(struct rs_resource) :
						  offsetofend(struct rs_resource, mr);
	struct rs_resource *resource = NULL;

	/* A QP's number can be given out again before its destruction has returned. */
	if (rs_resource_find(device, kind, number))
		rs_resource_release(device, kind, number, 0);

	if (rs_resource_count < max_resources)
		resource = kzalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	if (!resource) {
		rs_untracked++;
		return NULL;
	}

	resource->device = device->index;
	resource->kind = kind;
	resource->number = number;
	if (kind == RDMASCOPE_KIND_QP)
		INIT_LIST_HEAD(&resource->qp.changed);
	rs_resource_set_task(resource, task);
	rs_owner_hold(resource->owner);
	rb_add(&resource->node, &device->resources, rs_resource_less);
	rs_resource_count++;
	return resource;
}

/* Reports the end of a resource, or with @error its refusal to end. */
void rs_resource_release(struct rs_device *device, enum rdmascope_kind kind, u32 number, int error)
{
	struct rs_resource *resource = rs_resource_find(device, kind, number);

	if (!resource) {
		/* The daemon may know it from RDMA netlink. */
		struct rs_resource unknown = {
			.device = device->index, .kind = kind, .number = number, .error = -error,
		};

		rs_resource_emit(RDMASCOPE_EVENT_TYPE_RELEASE, &unknown);
		return;
	}

	/* This stays, to explain why RDMA netlink no longer lists what is still live. */
	resource->error = -error;
	rs_resource_emit(RDMASCOPE_EVENT_TYPE_RELEASE, resource);
	if (!error)
		rs_resource_free(device, resource);
}

void rs_resource_traffic_changed(struct rs_resource *resource)
{
	if (list_empty(&resource->qp.changed))
		list_add_tail(&resource->qp.changed, &rs_changed_qps);
	rs_owner_changed(resource->owner);
}

void rs_resources_report(void)
{
	struct rs_resource *resource;
	LIST_HEAD(round);

	spin_lock_irq(&rs_lock);
	list_splice_init(&rs_changed_qps, &round);
	while ((resource = list_first_entry_or_null(&round, struct rs_resource, qp.changed))) {
		list_del_init(&resource->qp.changed);
		rs_resource_emit(RDMASCOPE_EVENT_TYPE_TRAFFIC, resource);
		rs_lock_break();
	}
	spin_unlock_irq(&rs_lock);
}

/* For a device that hooks can no longer find. Its own event stands for all of these. */
void rs_resources_purge(struct rs_device *device)
{
	spin_lock_irq(&rs_lock);
	while (!RB_EMPTY_ROOT(&device->resources)) {
		rs_resource_free(device, rs_resource_entry(rb_first(&device->resources)));
		rs_lock_break();
	}
	spin_unlock_irq(&rs_lock);
}

u64 rs_resources_untracked(void)
{
	return READ_ONCE(rs_untracked);
}

/* Every resource from the wanted key on is a match, so that rb_find_first() gives the next. */
static int rs_key_from(const void *key, const struct rb_node *node)
{
	return *(const u64 *)key > rs_node_key(node);
}

int rs_resources_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct { u64 key; unsigned long device; } *next = (void *)cb->ctx;
	struct rs_device *device;
	struct rb_node *node;

	spin_lock_irq(&rs_lock);
	while ((device = rs_device_from(next->device))) {
		if (device->index != next->device)
			next->key = 0;
		next->device = device->index;

		node = rb_find_first(&next->key, &device->resources, rs_key_from);
		if (!node) {
			next->device++;
			next->key = 0;
		} else {
			if (rs_dump_row(skb, cb, rs_resource_put, rs_resource_entry(node)))
				break;
			next->key = rs_node_key(node) + 1;
		}
		rs_lock_break();
	}
	spin_unlock_irq(&rs_lock);
	return skb->len;
}
