// SPDX-License-Identifier: GPL-2.0
#include "source/binder.h"

#include "source/backoff.h"
#include "source/binding.h"

struct binder {
	struct task task;
	struct watch *watch; /* NULL once stopped */
	uint64_t due_ns;     /* UINT64_MAX once there is no more to do */
	bool busy;

	/* The worker's while it is busy. */
	uint32_t device, port;
	const struct driver *driver;
	int error;
};

static void establish(struct task *task)
{
	struct binder *binder = container_of(task, struct binder, task);

	binder->error = -binding_establish(binder->device, binder->port, binder->driver);
}

static void established(struct task *task)
{
	struct binder *binder = container_of(task, struct binder, task);

	binder->busy = false;
	if (!binder->watch) {
		free(binder);
		return;
	}
	watch_report(binder->watch, binder->port, PART_BINDING, binder->error);

	/* Once it has been ours, whoever turns it off is not to be contradicted. */
	binder->due_ns = binder->error ? now_ns() + BACKOFF_NS : UINT64_MAX;
}

struct binder *binder_start(struct watch *watch)
{
	struct binder *binder = NEW(struct binder);

	binder->task = (struct task){ .run = establish, .done = established };
	binder->watch = watch;
	return binder;
}

void binder_tick(struct binder *binder, const struct driver *driver)
{
	struct worker *worker;

	if (!driver->binds_counters || binder->busy || now_ns() < binder->due_ns)
		return;

	binder->device = binder->watch->device.index;
	binder->port = main_port(&binder->watch->device.identity);
	binder->driver = driver;
	binder->busy = true;
	worker = worker_new("bind");
	worker_submit(worker, &binder->task);
	worker_release(worker);
}

void binder_stop(struct binder *binder)
{
	binder->watch = NULL;
	if (!binder->busy)
		free(binder);
}

bool binder_settled(const struct binder *binder)
{
	return !binder->busy || state_dir_is_blocked();
}
