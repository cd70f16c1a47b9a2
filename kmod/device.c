// SPDX-License-Identifier: GPL-2.0
/* The ib_client, which follows devices as they come, go and are renamed. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "device.h"
#include "event.h"
#include "hook.h"
#include "main.h"
#include "resource.h"

/* Its lock nests inside rs_lock, which interrupts take. */
static DEFINE_XARRAY_FLAGS(rs_devices, XA_FLAGS_LOCK_IRQ);
static struct ib_client rs_client;

struct rs_device *rs_device_by_index(u32 index)
{
	lockdep_assert_held(&rs_lock);
	return xa_load(&rs_devices, index);
}

struct rs_device *rs_device_find(const struct ib_device *ibdev)
{
	struct rs_device *device = rs_device_by_index(ibdev->index);

	/* A device that is not registered yet has index 0 too. */
	return device && device->ibdev == ibdev ? device : NULL;
}

/* The first device whose index is at least this. */
struct rs_device *rs_device_from(unsigned long index)
{
	lockdep_assert_held(&rs_lock);
	return xa_find(&rs_devices, &index, ULONG_MAX, XA_PRESENT);
}

static int rs_device_put(struct sk_buff *skb, const void *object)
{
	const struct rs_device *device = object;
	const struct ib_device *ibdev = device->ibdev;

	return nla_put_u32(skb, RDMASCOPE_A_DEVICE_INDEX, device->index) ||
	       nla_put_string(skb, RDMASCOPE_A_DEVICE_NAME, device->name) ||
	       nla_put_u32(skb, RDMASCOPE_A_DEVICE_DRIVER_ID, ibdev->ops.driver_id) ||
	       nla_put_u32(skb, RDMASCOPE_A_DEVICE_FIRST_PORT, rdma_start_port(ibdev)) ||
	       nla_put_u32(skb, RDMASCOPE_A_DEVICE_LAST_PORT, rdma_end_port(ibdev)) ||
	       (device->parent && nla_put_string(skb, RDMASCOPE_A_DEVICE_PARENT, device->parent)) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_DEVICE_NETNS, device->netns) ||
	       (ibdev->ops.alloc_hw_device_stats &&
		nla_put_flag(skb, RDMASCOPE_A_DEVICE_DEVICE_COUNTERS));
}

static int rs_async_put(struct sk_buff *skb, const void *object)
{
	const struct rs_async *async = object;

	return nla_put_u32(skb, RDMASCOPE_A_ASYNC_DEVICE, async->device) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_ASYNC_PORT, async->port) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_ASYNC_QP, async->qp) ||
	       nla_put_u32(skb, RDMASCOPE_A_ASYNC_CODE, async->code);
}

void rs_async_emit(enum rdmascope_event_type type, const struct rs_async *async)
{
	rs_event_emit(type, RDMASCOPE_A_EVENT_ASYNC, rs_async_put, async);
}

static void rs_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct rs_async async = { .device = event->device->index, .code = event->event };
	unsigned long flags;

	/* The element is a union, and cxgb4 sends an SRQ's event this way too. */
	if (event->event != IB_EVENT_DEVICE_FATAL && event->event != IB_EVENT_SRQ_LIMIT_REACHED)
		async.port = event->element.port_num;

	spin_lock_irqsave(&rs_lock, flags);
	rs_async_emit(RDMASCOPE_EVENT_TYPE_PORT_ASYNC, &async);
	spin_unlock_irqrestore(&rs_lock, flags);
}

static void rs_device_announce(struct rs_device *device)
{
	strscpy(device->name, device->ibdev->name, sizeof(device->name));
	rs_event_emit(RDMASCOPE_EVENT_TYPE_DEVICE_ADD, RDMASCOPE_A_EVENT_DEVICE, rs_device_put,
		      device);
}

static int rs_device_follow(struct ib_device *ibdev)
{
	struct rs_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	const struct net *net = read_pnet(&ibdev->coredev.rdma_net);
	int err;

	if (!device)
		return -ENOMEM;

	device->ibdev = ibdev;
	device->index = ibdev->index;
	err = rs_sampler_init(&device->sampler, ibdev);
	if (!err)
		err = xa_reserve_irq(&rs_devices, device->index, GFP_KERNEL);
	if (err) {
		rs_sampler_destroy(&device->sampler);
		kfree(device);
		return err;
	}

	/* A move to another namespace removes the device and adds it again. */
	if (!net_eq(net, &init_net))
		device->netns = net->ns.inum;
	/* Its function stays in our sysfs even then, which is how a VF finds its PF. */
	if (ibdev->dev.parent)
		device->parent = kobject_get_path(&ibdev->dev.parent->kobj, GFP_KERNEL);

	rs_mr_hook_driver(ibdev);
	rs_context_hook_driver(ibdev);
	ib_set_client_data(ibdev, &rs_client, device);

	/* One step, so that no event about a device comes before the device's own. */
	spin_lock_irq(&rs_lock);
	xa_store(&rs_devices, device->index, device, GFP_ATOMIC);
	rs_device_announce(device);
	spin_unlock_irq(&rs_lock);

	INIT_IB_EVENT_HANDLER(&device->port_events, ibdev, rs_port_event);
	ib_register_event_handler(&device->port_events);
	return 0;
}

/* The core ignores a client's error, so nothing else would tell why the device is missing. */
static int rs_device_add(struct ib_device *ibdev)
{
	int err = rs_device_follow(ibdev);

	if (err)
		pr_warn("cannot follow %s: error %d\n", ibdev->name, err);
	return err;
}

static void rs_device_remove(struct ib_device *ibdev, void *data)
{
	struct rs_device *device = data;

	ib_unregister_event_handler(&device->port_events);

	spin_lock_irq(&rs_lock);
	xa_erase(&rs_devices, device->index);
	rs_event_emit(RDMASCOPE_EVENT_TYPE_DEVICE_DEL, RDMASCOPE_A_EVENT_DEVICE, rs_device_put,
		      device);
	spin_unlock_irq(&rs_lock);

	rs_sampler_destroy(&device->sampler);
	rs_resources_purge(device);
	kfree(device->parent);
	kfree(device);
}

static void rs_device_rename(struct ib_device *ibdev, void *data)
{
	spin_lock_irq(&rs_lock);
	rs_device_announce(data);
	spin_unlock_irq(&rs_lock);
}

static struct ib_client rs_client = {
	.name = KBUILD_MODNAME,
	.add = rs_device_add,
	.remove = rs_device_remove,
	.rename = rs_device_rename,
	.no_kverbs_req = true,	/* or the core hides EFA, which has no kernel verbs */
};

int rs_devices_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rs_device *device;

	spin_lock_irq(&rs_lock);
	while ((device = rs_device_from(cb->args[0]))) {
		if (rs_dump_row(skb, cb, rs_device_put, device))
			break;
		cb->args[0] = device->index + 1UL;
		rs_lock_break();
	}
	spin_unlock_irq(&rs_lock);
	return skb->len;
}

int rs_devices_init(void)
{
	return ib_register_client(&rs_client);
}

void rs_devices_exit(void)
{
	ib_unregister_client(&rs_client);
}
