// SPDX-License-Identifier: GPL-2.0
/*
 * The event queue. Hooks append to a netlink message, and a worker multicasts
 * the messages. Each event takes a number whether or not it finds room, so a
 * listener sees every loss, here or in its own socket, as a gap.
 */
#include "event.h"
#include "main.h"
#include "owner.h"
#include "resource.h"

#define RS_BATCH_DELAY_MS	50
#define RS_BATCHES_URGENT	64	/* this many do not wait out the delay */
#define RS_BATCHES_MAX		1024

static void rs_events_work(struct work_struct *work);

static DECLARE_DELAYED_WORK(rs_events_worker, rs_events_work);
static struct sk_buff_head rs_full_batches = {
	.next = (struct sk_buff *)&rs_full_batches,
	.prev = (struct sk_buff *)&rs_full_batches,
};

static struct sk_buff *rs_open_batch;
static u64 rs_next_seq;
static bool rs_stopped;

bool rs_events_wanted(void)
{
	return !rs_stopped && rs_has_listeners(RS_GROUP_EVENTS);
}

void rs_events_schedule(void)
{
	if (!rs_stopped && !delayed_work_pending(&rs_events_worker))
		queue_delayed_work(rs_workqueue, &rs_events_worker,
				   msecs_to_jiffies(RS_BATCH_DELAY_MS));
}

static void rs_batch_close(void)
{
	if (!rs_open_batch)
		return;

	__skb_queue_tail(&rs_full_batches, rs_open_batch);
	rs_open_batch = NULL;
	if (skb_queue_len(&rs_full_batches) == RS_BATCHES_URGENT && !rs_stopped)
		mod_delayed_work(rs_workqueue, &rs_events_worker, 0);
}

static bool rs_batch_open(void)
{
	if (skb_queue_len(&rs_full_batches) >= RS_BATCHES_MAX)
		return false;

	rs_open_batch = rs_notification_new(RDMASCOPE_CMD_EVENTS_NTF, GENLMSG_DEFAULT_SIZE,
					    GFP_ATOMIC | __GFP_NOWARN);
	if (!rs_open_batch)
		return false;

	rs_put_u64(rs_open_batch, RDMASCOPE_A_EVENTS_SEQ, rs_next_seq);
	rs_events_schedule();
	return true;
}

static bool rs_batch_add(enum rdmascope_event_type type, int nest, rs_put_fn put,
			 const void *object)
{
	struct sk_buff *skb = rs_open_batch;
	struct nlattr *event = rs_nest_start(skb, RDMASCOPE_A_EVENTS_EVENT);

	if (!event)
		return false;

	if (rs_put_u32(skb, RDMASCOPE_A_EVENT_TYPE, type) ||
	    rs_put_u64(skb, RDMASCOPE_A_EVENT_TIME_NS, ktime_get_ns()) ||
	    (put && rs_put_nest(skb, nest, put, object))) {
		nla_nest_cancel(skb, event);
		return false;
	}
	nla_nest_end(skb, event);
	return true;
}

void rs_event_emit(enum rdmascope_event_type type, int nest, rs_put_fn put, const void *object)
{
	lockdep_assert_held(&rs_lock);

	if (!rs_events_wanted())
		return;

	if (!rs_open_batch || !rs_batch_add(type, nest, put, object)) {
		rs_batch_close();
		/* A batch must not span a gap, since only its first event is numbered. */
		if (rs_batch_open() && !rs_batch_add(type, nest, put, object))
			rs_batch_close();
	}
	rs_next_seq++;
}

static void rs_events_work(struct work_struct *work)
{
	struct sk_buff_head batches;
	struct sk_buff *skb;

	/* Totals change far too often for an event each, so they are reported once a round. */
	rs_resources_report();
	rs_owners_report();

	__skb_queue_head_init(&batches);
	spin_lock_irq(&rs_lock);
	rs_batch_close();
	skb_queue_splice_init(&rs_full_batches, &batches);
	spin_unlock_irq(&rs_lock);

	while ((skb = __skb_dequeue(&batches)))
		rs_notify(skb, RS_GROUP_EVENTS);
}

/* Returns a number below which every event has been sent or lost. */
u64 rs_events_flush(void)
{
	u64 seq;

	spin_lock_irq(&rs_lock);
	seq = rs_next_seq;
	spin_unlock_irq(&rs_lock);

	flush_delayed_work(&rs_events_worker);
	return seq;
}

void rs_events_stop(void)
{
	rs_events_flush();

	spin_lock_irq(&rs_lock);
	rs_stopped = true;
	spin_unlock_irq(&rs_lock);

	/* Whatever was queued meanwhile has scheduled the worker once more. */
	flush_delayed_work(&rs_events_worker);
}
