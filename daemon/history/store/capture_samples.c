// SPDX-License-Identifier: GPL-2.0
/*
 * Every sample of a busy port, for long enough that a finding can still ask for those that
 * led up to it. This runs for each sample, and nearly all that it writes is thrown away.
 */
#include "history/store/capture.h"
#include "history/store/courier.h"

#define AROUND_NS (15 * NS_PER_SEC)
#define CHAPTER_NS (8 * NS_PER_SEC)
#define CHAPTER_SIZE (32 << 10)
#define EARLIER_SIZE_MAX (256 << 10)

/* After longer without a sample, the next one starts afresh. */
#define PAUSE_NS (1500 * NS_PER_MS)

struct watched {
	const uint64_t *source; /* in the port, which is checked to be the same one */
	struct column column;
};

struct detail {
	const struct port *port;
	uint64_t sampled_ns;
	uint64_t keep_until_ns;

	struct chapter chapter;
	uint64_t began_ns; /* 0 while no chapter is open */
	int64_t offset_us; /* of the wall clock, which may be stepped within a chapter */
	int64_t first_ms;
	struct watched *watched;
	size_t count;

	struct items earlier;
	size_t earlier_size;
};

static struct detail *detail_get(struct detail **detail)
{
	if (!*detail) {
		*detail = NEW(struct detail);
		TAILQ_INIT(&(*detail)->earlier);
	}
	return *detail;
}

static struct item *take_oldest(struct detail *detail)
{
	struct item *item = TAILQ_FIRST(&detail->earlier);

	TAILQ_REMOVE(&detail->earlier, item, queued);
	detail->earlier_size -= item_size(item);
	return item;
}

static void post_earlier(struct detail *detail)
{
	while (!TAILQ_EMPTY(&detail->earlier) && courier_takes_frames()) {
		struct item *item = take_oldest(detail);

		item->id = courier_next_id();
		courier_post(item);
	}
}

static void end_chapter(struct detail *detail)
{
	struct item *item;

	if (!detail->began_ns || !detail->chapter.frames)
		return;

	item = NEW(struct item);
	*item = (struct item){
		.table = TABLE_PORT_SAMPLES,
		.first_ms = detail->first_ms,
		.last_ms = detail->chapter.time_us / US_PER_MS,
		.ends_chapter = true,
		.body = detail->chapter.bytes,
	};
	detail->chapter.bytes = (struct bytes){};
	TAILQ_INSERT_TAIL(&detail->earlier, item, queued);
	detail->earlier_size += item_size(item);

	if (detail->began_ns < detail->keep_until_ns)
		post_earlier(detail);
	while (detail->earlier_size > EARLIER_SIZE_MAX)
		item_free(take_oldest(detail));
	detail->began_ns = 0;
}

/* Those that are read with every sample, and that have a rate. */
static bool is_sampled(const struct port *port, enum counter_id id)
{
	struct figure figure = counter_figure(&port->counters[id], port->sampled_ns);

	return grade_of(&figure) < GRADE_STALE && !counter_info[id].is_gauge &&
	       port->fed_by[id] != GROUP_ETHTOOL && port->fed_by[id] != GROUP_PCI;
}

/* A chapter that follows on starts from the totals with which the last one ended. */
static void begin_chapter(struct detail *detail, const struct device *device,
			  const struct port *port, bool follows)
{
	CLEANUP(freep) char *description = port_description(device, port);
	CLEANUP(freep) struct watched *before = detail->watched;
	size_t before_count = follows ? detail->count : 0, position = 0;
	uint32_t subject;

	detail->began_ns = follows ? detail->sampled_ns : port->sampled_ns;
	detail->offset_us = wall_us(detail->began_ns) - (int64_t)(detail->began_ns / NS_PER_US);
	detail->first_ms = wall_ms(detail->began_ns);
	detail->port = port;
	detail->watched = NULL;
	detail->count = 0;
	chapter_begin(&detail->chapter, wall_us(detail->began_ns));
	subject = chapter_add_subject(&detail->chapter, description);

	for (size_t id = 0; id < COUNTER_COUNT; id++) {
		const uint64_t *source = &port->counters[id].total;
		struct watched *watched;

		if (!port->counters[id].present || !is_sampled(port, id))
			continue;
		while (position < before_count && before[position].source < source)
			position++;

		watched = APPEND(detail->watched, detail->count);
		watched->source = source;
		watched->column.total =
			position < before_count && before[position].source == source ?
				before[position].column.total :
				*source;
		chapter_add_column(&detail->chapter, &watched->column, subject, id);
	}
}

static void add_frame(struct detail *detail, uint64_t time_ns)
{
	struct watched *watched = detail->watched, *end = watched + detail->count;
	struct chapter *chapter = &detail->chapter;

	chapter_add_frame(chapter, (int64_t)(time_ns / NS_PER_US) + detail->offset_us);
	if (chapter->frames == 1) {
		for (; watched < end; watched++)
			chapter_add_entry(chapter, &watched->column, *watched->source, GRADE_OK,
					  NO_PACE);
		return;
	}
	for (; watched < end; watched++)
		if (*watched->source != watched->column.total)
			chapter_add_step(chapter, &watched->column, *watched->source);
}

void detail_take(struct detail **kept, const struct device *device, const struct port *port)
{
	struct detail *detail = detail_get(kept);
	uint64_t time_ns = port->sampled_ns;
	bool follows = detail->port == port && time_ns < detail->sampled_ns + PAUSE_NS;

	if (time_ns <= detail->sampled_ns)
		return;

	if (!follows || time_ns > detail->began_ns + CHAPTER_NS ||
	    detail->chapter.bytes.size > CHAPTER_SIZE) {
		end_chapter(detail);
		begin_chapter(detail, device, port, follows);
	}
	if (follows)
		add_frame(detail, time_ns);
	detail->sampled_ns = time_ns;
}

void detail_keep(struct detail **kept, uint64_t now_ns)
{
	struct detail *detail = detail_get(kept);

	detail->keep_until_ns = now_ns + AROUND_NS;
	post_earlier(detail);
}

void detail_post(struct detail *detail)
{
	if (detail && detail->began_ns < detail->keep_until_ns)
		end_chapter(detail);
}

void detail_tick(struct detail **kept, uint64_t now_ns)
{
	struct detail *detail = *kept;

	if (!detail)
		return;

	while (!TAILQ_EMPTY(&detail->earlier) &&
	       TAILQ_FIRST(&detail->earlier)->last_ms <
		       wall_ms(now_ns) - (int64_t)(AROUND_NS / NS_PER_MS))
		item_free(take_oldest(detail));
	if (now_ns > MAX(detail->sampled_ns + AROUND_NS, detail->keep_until_ns))
		detail_free(kept);
}

void detail_free(struct detail **kept)
{
	struct detail *detail = *kept;

	if (!detail)
		return;

	detail_post(detail);
	while (!TAILQ_EMPTY(&detail->earlier))
		item_free(take_oldest(detail));
	bytes_free(&detail->chapter.bytes);
	free(detail->watched);
	free(detail);
	*kept = NULL;
}
