// SPDX-License-Identifier: GPL-2.0
/*
 * Samples a device at the pace that one socket has asked for. Drivers sleep, so
 * a worker reads. Jiffies are too coarse, so an hrtimer wakes it.
 */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "device.h"
#include "hook.h"
#include "main.h"
#include "sampler.h"

#define RS_NAMES_SIZE		SZ_16K
#define RS_SAMPLE_OVERHEAD	(128 + sizeof_field(struct rs_device, traffic))

/* What is taken under the lock at the start of a tick. */
struct rs_tick {
	struct rs_device *device;
	u32 port;
	u32 skipped;
	u8 once;
	u64 congestion_key;
	u64 time_ns;
	u64 traffic[__RDMASCOPE_TRAFFIC_COUNT];
};

static u32 rs_port_count(const struct ib_device *ibdev)
{
	return rdma_end_port(ibdev) - rdma_start_port(ibdev) + 1;
}

/* Sleeps. The message has room for all of this. */
static int rs_sample_put(struct sk_buff *skb, const void *object)
{
	const struct rs_tick *tick = object;
	struct ib_device *ibdev = tick->device->ibdev;
	struct rs_sampler *sampler = &tick->device->sampler;
	unsigned long reads = READ_ONCE(sampler->reads[tick->port - rdma_start_port(ibdev)]);
	u64 start_ns = ktime_get_ns();
	enum ib_port_state state;
	unsigned int read;

	reads |= tick->once;
	for_each_set_bit(read, &reads, __RDMASCOPE_READ_COUNT)
		if (READ_ONCE(sampler->interval_ns))
			rs_reader_read(&sampler->reader, skb, tick->port, read,
				       tick->congestion_key);

	return rs_put_u32(skb, RDMASCOPE_A_SAMPLE_PORT, tick->port) ||
	       (!ib_get_cached_port_state(ibdev, tick->port, &state) &&
		rs_put_u32(skb, RDMASCOPE_A_SAMPLE_STATE, state)) ||
	       rs_put_u64(skb, RDMASCOPE_A_SAMPLE_TIME_NS, tick->time_ns) ||
	       rs_put_u64(skb, RDMASCOPE_A_SAMPLE_DURATION_NS, ktime_get_ns() - start_ns) ||
	       (rs_rxe_counts(ibdev) &&
		nla_put(skb, RDMASCOPE_A_SAMPLE_TRAFFIC, sizeof(tick->traffic), tick->traffic));
}

/* Returns a message with room for one more port: this one, or after sending it a new one. */
static struct sk_buff *rs_samples_make_room(struct rs_tick *tick, struct sk_buff *skb)
{
	struct rs_sampler *sampler = &tick->device->sampler;
	size_t port_size = sampler->reader.size + RS_SAMPLE_OVERHEAD;
	size_t size = port_size * rs_port_count(tick->device->ibdev);
	u64 seq;

	if (skb && skb_tailroom(skb) >= port_size)
		return skb;
	if (skb)
		rs_notify(skb, RS_GROUP_SAMPLES);

	seq = sampler->seq++;
	size = max_t(size_t, port_size, min_t(size_t, size, GENLMSG_DEFAULT_SIZE));
	skb = rs_notification_new(RDMASCOPE_CMD_SAMPLES_NTF, size, GFP_KERNEL);
	if (!skb)
		return NULL;

	rs_put_u64(skb, RDMASCOPE_A_SAMPLES_SEQ, seq);
	rs_put_u32(skb, RDMASCOPE_A_SAMPLES_DEVICE, tick->device->index);
	rs_put_nonzero(skb, RDMASCOPE_A_SAMPLES_SKIPPED, tick->skipped);
	return skb;
}

/* Ticks fall on multiples of the interval, so that devices share their wakeups. */
static void rs_sampler_schedule(struct rs_sampler *sampler, u64 now)
{
	sampler->due_ns = (div64_u64(now, sampler->interval_ns) + 1) * sampler->interval_ns;
	hrtimer_start(&sampler->timer, ns_to_ktime(sampler->due_ns), HRTIMER_MODE_ABS);
}

static void rs_sampler_work(struct work_struct *work)
{
	struct rs_device *device = container_of(work, struct rs_device, sampler.work);
	struct rs_sampler *sampler = &device->sampler;
	struct rs_tick tick = { .device = device };
	struct sk_buff *skb = NULL;
	u64 now;

	spin_lock_irq(&rs_lock);
	tick.time_ns = ktime_get_ns();
	memcpy(tick.traffic, device->traffic, sizeof(tick.traffic));
	tick.congestion_key = sampler->congestion_key;
	swap(tick.skipped, sampler->skipped);
	swap(tick.once, sampler->once);
	spin_unlock_irq(&rs_lock);

	rdma_for_each_port(device->ibdev, tick.port) {
		if (!READ_ONCE(sampler->interval_ns))
			break;
		skb = rs_samples_make_room(&tick, skb);
		if (skb)
			rs_put_nest(skb, RDMASCOPE_A_SAMPLES_SAMPLE, rs_sample_put, &tick);
	}

	/* Armed only now, so a slow driver skips ticks and never builds a backlog. */
	now = ktime_get_ns();
	spin_lock_irq(&rs_lock);
	if (sampler->interval_ns) {
		if (now > sampler->due_ns)
			sampler->skipped += div64_u64(now - sampler->due_ns, sampler->interval_ns);
		rs_sampler_schedule(sampler, now);
	}
	spin_unlock_irq(&rs_lock);

	if (skb)
		rs_notify(skb, RS_GROUP_SAMPLES);
}

static enum hrtimer_restart rs_sampler_tick(struct hrtimer *timer)
{
	queue_work(rs_workqueue, &container_of(timer, struct rs_sampler, timer)->work);
	return HRTIMER_NORESTART;
}

/* Reads nothing from the device. The caller destroys the sampler even if this fails. */
int rs_sampler_init(struct rs_sampler *sampler, struct ib_device *ibdev)
{
	hrtimer_setup(&sampler->timer, rs_sampler_tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	INIT_WORK(&sampler->work, rs_sampler_work);

	sampler->reads = kzalloc(rs_port_count(ibdev), GFP_KERNEL);
	return sampler->reads ? rs_reader_init(&sampler->reader, ibdev) : -ENOMEM;
}

/* For a device that requests can no longer find. Waits for a read in progress. */
void rs_sampler_destroy(struct rs_sampler *sampler)
{
	spin_lock_irq(&rs_lock);
	WRITE_ONCE(sampler->interval_ns, 0);
	spin_unlock_irq(&rs_lock);
	hrtimer_cancel(&sampler->timer);
	cancel_work_sync(&sampler->work);

	rs_reader_destroy(&sampler->reader);
	kfree(sampler->reads);
}

/* Runs a request's handler on the sampler that it names, under rs_lock. */
static int rs_with_sampler(const struct genl_info *info, struct sk_buff *reply,
			   int (*handler)(struct rs_sampler *sampler, const struct genl_info *info,
					  struct sk_buff *reply))
{
	const struct nlattr *index = info->attrs[RDMASCOPE_A_SAMPLER_DEVICE];
	struct rs_device *device;
	int err = -ENODEV;

	spin_lock_irq(&rs_lock);
	device = rs_device_by_index(nla_get_u32(index));
	if (device)
		err = handler(&device->sampler, info, reply);
	else
		NL_SET_ERR_MSG_ATTR(info->extack, index, "no RDMA device has this index");
	spin_unlock_irq(&rs_lock);
	return err;
}

static int rs_sampler_choose_reads(struct rs_sampler *sampler, const struct genl_info *info)
{
	const u8 periodic = (BIT(__RDMASCOPE_READ_COUNT) - 1) & ~RS_CONGESTION_READS;
	const struct nlattr *reads = info->attrs[RDMASCOPE_A_SAMPLER_READS];
	u32 i, count = rs_port_count(sampler->reader.ibdev);
	const u8 *masks = reads ? nla_data(reads) : NULL;

	if (reads && nla_len(reads) > count) {
		NL_SET_ERR_MSG_ATTR(info->extack, reads, "more masks than the device has ports");
		return -EINVAL;
	}

	/* With no masks everything is read, and a port past the last mask is left alone. */
	for (i = 0; i < count; i++)
		WRITE_ONCE(sampler->reads[i],
			   !reads ? periodic : i < nla_len(reads) ? masks[i] & periodic : 0);
	return 0;
}

static int rs_sampler_pace(struct rs_sampler *sampler, const struct genl_info *info,
			   struct sk_buff *no_reply)
{
	u64 interval_ns = (u64)nla_get_u32(info->attrs[RDMASCOPE_A_SAMPLER_INTERVAL_US]) *
			  NSEC_PER_USEC;
	bool was_running = sampler->interval_ns;
	int err;

	if (was_running && sampler->portid != info->snd_portid) {
		GENL_SET_ERR_MSG(info, "another socket already samples this device");
		return -EBUSY;
	}
	err = rs_sampler_choose_reads(sampler, info);
	if (err)
		return err;

	/* A stopped sampler's last tick finds the interval 0, and reads nothing. */
	sampler->portid = info->snd_portid;
	WRITE_ONCE(sampler->interval_ns, interval_ns);
	if (interval_ns && was_running) {
		rs_sampler_schedule(sampler, ktime_get_ns());
	} else if (interval_ns) {
		sampler->once = 0;
		sampler->due_ns = ktime_get_ns();
		queue_work(rs_workqueue, &sampler->work);
	}
	return 0;
}

int rs_sampler_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *interval = info->attrs[RDMASCOPE_A_SAMPLER_INTERVAL_US];

	if (GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_SAMPLER_DEVICE) ||
	    GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_SAMPLER_INTERVAL_US))
		return -EINVAL;

	if (nla_get_u32(interval) && nla_get_u32(interval) < RDMASCOPE_MIN_INTERVAL_US) {
		NL_SET_ERR_MSG_ATTR(info->extack, interval, "the shortest interval is 1000 us");
		return -ERANGE;
	}
	return rs_with_sampler(info, NULL, rs_sampler_pace);
}

static int rs_sampler_add_once(struct rs_sampler *sampler, const struct genl_info *info,
			       struct sk_buff *no_reply)
{
	const struct nlattr *key = info->attrs[RDMASCOPE_A_SAMPLER_CONGESTION_KEY];

	if (!sampler->interval_ns || sampler->portid != info->snd_portid) {
		GENL_SET_ERR_MSG(info, "this socket does not sample this device");
		return -ENOTCONN;
	}
	sampler->once |= nla_get_u32(info->attrs[RDMASCOPE_A_SAMPLER_ONCE]);
	sampler->congestion_key = key ? nla_get_u64(key) : 0;
	return 0;
}

/* The answer comes with the next sample, because a request must never wait for a driver. */
int rs_sampler_congestion_request(struct sk_buff *request, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_SAMPLER_DEVICE) ||
	    GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_SAMPLER_ONCE))
		return -EINVAL;

	return rs_with_sampler(info, NULL, rs_sampler_add_once);
}

static int rs_sampler_put_names(struct rs_sampler *sampler, const struct genl_info *info,
				struct sk_buff *reply)
{
	const struct nlattr *port = info->attrs[RDMASCOPE_A_SAMPLER_PORT];
	int err = rs_reader_put_names(&sampler->reader, reply, nla_get_u32(port));

	if (err == -ENOENT)
		NL_SET_ERR_MSG_ATTR(info->extack, port, "no such port, or no counters that we read");
	return err;
}

static int rs_names_put(struct sk_buff *skb, const void *info)
{
	return rs_with_sampler(info, skb, rs_sampler_put_names);
}

int rs_sampler_names_get(struct sk_buff *request, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_SAMPLER_DEVICE) ||
	    GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_SAMPLER_PORT))
		return -EINVAL;

	return rs_reply(info, RS_NAMES_SIZE, rs_names_put, info);
}

void rs_samplers_release(u32 portid)
{
	struct rs_device *device;
	unsigned long index = 0;

	spin_lock_irq(&rs_lock);
	while ((device = rs_device_from(index))) {
		if (device->sampler.portid == portid)
			WRITE_ONCE(device->sampler.interval_ns, 0);
		index = device->index + 1UL;
		rs_lock_break();
	}
	spin_unlock_irq(&rs_lock);
}
