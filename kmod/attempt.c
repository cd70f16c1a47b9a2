// SPDX-License-Identifier: GPL-2.0
/* The table of tasks that are registering or pinning memory just now. */
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "attempt.h"
#include "backing.h"
#include "device.h"
#include "main.h"

static DEFINE_HASHTABLE(rs_attempts, 8);	/* guarded by rs_lock */

struct rs_attempt *rs_attempt_find(void)
{
	struct rs_attempt *attempt;

	hash_for_each_possible(rs_attempts, attempt, node, (unsigned long)current)
		if (attempt->task == current)
			return attempt;
	return NULL;
}

struct rs_attempt *rs_attempt_current(void)
{
	struct rs_attempt *attempt;
	unsigned long flags;

	/* Only this task adds its own entry, so callers outside RDMA seldom need the lock. */
	if (hlist_empty(&rs_attempts[hash_min((unsigned long)current, HASH_BITS(rs_attempts))]))
		return NULL;

	spin_lock_irqsave(&rs_lock, flags);
	attempt = rs_attempt_find();
	spin_unlock_irqrestore(&rs_lock, flags);
	return attempt;
}

struct rs_attempt *rs_attempt_open(struct kretprobe_instance *call)
{
	struct rs_attempt *attempt = kzalloc(sizeof(*attempt), GFP_ATOMIC | __GFP_NOWARN);
	unsigned long flags;

	if (!attempt) {
		/* Without rethook, as on arm64, this is NULL once the probe has begun to go. */
		struct kretprobe *probe = get_kretprobe(call);

		if (probe)
			probe->nmissed++;
		return NULL;
	}

	attempt->task = current;
	attempt->start_ns = ktime_get_ns();

	spin_lock_irqsave(&rs_lock, flags);
	hash_add(rs_attempts, &attempt->node, (unsigned long)current);
	spin_unlock_irqrestore(&rs_lock, flags);
	return attempt;
}

void rs_attempt_close(struct rs_attempt *attempt)
{
	hash_del(&attempt->node);
	rs_backing_drop(attempt->region.backing);
	kfree(attempt);
}

/* NULL if there is no room, which costs the details and not the kind of memory. */
struct rs_backing *rs_attempt_backing(struct rs_attempt *attempt)
{
	if (!attempt->region.backing)
		attempt->region.backing = rs_backing_new();
	return attempt->region.backing;
}

struct rs_attempt *rs_pin_begin(struct kretprobe_instance *call, struct rs_pin *pin,
				const struct ib_umem *umem)
{
	struct rs_attempt *attempt = rs_attempt_current();

	*pin = (struct rs_pin){ .ibdev = umem->ibdev, .is_buffer = !attempt };
	if (attempt)
		return attempt;

	attempt = rs_attempt_open(call);
	if (attempt) {
		attempt->stage = RDMASCOPE_STAGE_DRIVER;
		attempt->address = umem->address;
		attempt->region.length = umem->length;
	}
	return attempt;
}

static void rs_buffer_add(struct rs_attempt *attempt, struct rs_device *device)
{
	struct rs_resource *buffer;

	/* The numbers wrap, and a buffer may live for as long as that takes. */
	while (rs_resource_find(device, RDMASCOPE_KIND_BUFFER, device->next_buffer))
		device->next_buffer++;

	buffer = rs_resource_add(device, RDMASCOPE_KIND_BUFFER, device->next_buffer++, current);
	if (!buffer)
		return;

	buffer->created_ns = ktime_get_ns();
	attempt->region.duration_ns = buffer->created_ns - attempt->start_ns;
	rs_resource_set_region(buffer, &attempt->region);
	rs_resource_emit(RDMASCOPE_EVENT_TYPE_CREATE, buffer);
}

/* @key is what the hooks on invalidation and release will know this memory by. */
void rs_pin_end(const struct rs_pin *pin, struct rs_attempt *attempt, unsigned long key, int error)
{
	struct rs_backing *backing = error ? NULL : rs_attempt_backing(attempt);
	struct rs_device *device;
	unsigned long flags;

	if (error && pin->is_buffer)
		rs_attempt_refused(attempt, pin->ibdev, -1, error);

	spin_lock_irqsave(&rs_lock, flags);
	if (backing)
		rs_backing_link(backing, RS_KEY_PIN, key);
	if (pin->is_buffer) {
		device = rs_device_find(pin->ibdev);
		if (backing && device)
			rs_buffer_add(attempt, device);
		rs_attempt_close(attempt);
	}
	spin_unlock_irqrestore(&rs_lock, flags);
}

/* A task that was inside a hooked function when the hooks went never closes its attempt. */
void rs_attempts_exit(void)
{
	struct rs_attempt *attempt;
	struct hlist_node *next;
	unsigned int bucket;

	spin_lock_irq(&rs_lock);
	hash_for_each_safe(rs_attempts, bucket, next, attempt, node)
		rs_attempt_close(attempt);
	spin_unlock_irq(&rs_lock);
}
