// SPDX-License-Identifier: GPL-2.0
#include "history/store/courier.h"

#include <semaphore.h>
#include <time.h>

#include "history/store/request.h"
#include "log.h"
#include "loop.h"

/* While the store is blocked. Rows have as much again, since they are worth more. */
#define FRAMES_WAITING_MAX (4 << 20)
#define SEND_EARLY_SIZE (256 << 10)

/* Nothing is saved while a question is being answered, so these add up to under 10 s. */
#define SAVE_BEFORE_READING_NS (2 * NS_PER_SEC)
#define READING_MAX_NS (6 * NS_PER_SEC)

#define BLOCKED_AFTER_NS (4 * NS_PER_SEC)
#define STOP_PATIENCE_S 2

struct errand {
	struct task task;
	struct items items;
	struct request *request; /* NULL if it has none */
	bool saves;
	struct store_report report;
};

static struct {
	struct worker *worker;
	void (*gather)(void);
	struct items outbox;
	size_t size;
	int64_t last_id;
	bool wants_save;
	uint64_t saved_ns;

	struct errand errand;
	uint64_t left_ns; /* 0 while no errand is under way */
	struct store_report report;
	bool has_report;
	sem_t closed;
} courier = { .outbox = TAILQ_HEAD_INITIALIZER(courier.outbox) };

int64_t courier_next_id(void)
{
	return ++courier.last_id;
}

bool courier_takes_frames(void)
{
	return courier.size < FRAMES_WAITING_MAX;
}

bool courier_post(struct item *item)
{
	if (courier.size >= 2 * FRAMES_WAITING_MAX) {
		item_free(item);
		return false;
	}
	courier.size += item_size(item);
	TAILQ_INSERT_TAIL(&courier.outbox, item, queued);
	return true;
}

bool courier_post_row(const struct item *fields, json_object *document)
{
	const char *text = document_text(document);
	struct item *item = NEW(struct item);

	*item = *fields;
	item->name = fields->name ? must(strdup(fields->name)) : NULL;
	bytes_add(&item->body, text, strlen(text));
	json_object_put(document);
	return courier_post(item);
}

static void hand_over(struct errand *errand)
{
	struct item *item, *next;

	TAILQ_FOREACH_SAFE(item, &errand->items, queued, next)
		store_take(item);
}

static void run_errand(struct task *task)
{
	struct errand *errand = container_of(task, struct errand, task);

	hand_over(errand);
	if (errand->saves)
		store_save();
	if (errand->request) {
		store_read_until(now_ns() + READING_MAX_NS);
		request_answer(errand->request);
	}
	store_report(&errand->report);
}

static void log_changes(const struct store_report *before, const struct store_report *now)
{
	if (strcmp(before->notice, now->notice) != 0)
		log_warning("history: %s", now->notice);
	if (*now->problem && strcmp(before->problem, now->problem) != 0)
		log_warning("history: %s", now->problem);
	else if (*before->problem && !*now->problem)
		log_info("history is being saved again");
}

static void errand_done(struct task *task)
{
	struct errand *errand = container_of(task, struct errand, task);
	uint64_t blocked_ns = courier_blocked_ns();

	if (blocked_ns)
		log_warning("history: the store answered after %.0f s",
			    (double)blocked_ns / NS_PER_SEC);
	log_changes(&courier.report, &errand->report);
	courier.report = errand->report;
	courier.has_report = true;
	courier.left_ns = 0;
	if (errand->request)
		request_done(errand->request);
	courier_dispatch();
}

static void send_off(struct errand *errand)
{
	courier.gather();
	TAILQ_INIT(&errand->items);
	TAILQ_CONCAT(&errand->items, &courier.outbox, queued);
	courier.size = 0;
	worker_submit(courier.worker, &errand->task);
}

bool courier_is_away(void)
{
	return courier.left_ns;
}

void courier_dispatch(void)
{
	struct errand *errand = &courier.errand;

	if (courier_is_away())
		return;

	errand->request = request_next();
	errand->saves = courier.wants_save || courier.size > SEND_EARLY_SIZE ||
			(errand->request && now_ns() > courier.saved_ns + SAVE_BEFORE_READING_NS);
	if (!errand->request && !errand->saves)
		return;

	courier.left_ns = now_ns();
	courier.saved_ns = errand->saves ? courier.left_ns : courier.saved_ns;
	courier.wants_save = false;
	send_off(errand);
}

void courier_save(void)
{
	courier.wants_save = true;
}

uint64_t courier_blocked_ns(void)
{
	uint64_t usual_ns = BLOCKED_AFTER_NS + (courier.errand.request ? READING_MAX_NS : 0);
	uint64_t away_ns = courier.left_ns ? now_ns() - courier.left_ns : 0;

	return away_ns > usual_ns ? away_ns : 0;
}

const struct store_report *courier_report(void)
{
	return courier.has_report ? &courier.report : NULL;
}

void courier_start(void (*gather)(void))
{
	courier.worker = worker_new("history");
	courier.gather = gather;
	courier.errand.task = (struct task){ .run = run_errand, .done = errand_done };
}

static void run_last_errand(struct task *task)
{
	hand_over(container_of(task, struct errand, task));
	store_close();
	sem_post(&courier.closed);
}

bool courier_stop(void)
{
	static struct errand last = { .task.run = run_last_errand };
	struct timespec deadline;

	if (courier_blocked_ns())
		return false;

	sem_init(&courier.closed, false, 0);
	store_read_until(0);
	send_off(&last);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += STOP_PATIENCE_S;
	return !sem_clockwait(&courier.closed, CLOCK_MONOTONIC, &deadline);
}
