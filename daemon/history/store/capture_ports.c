// SPDX-License-Identifier: GPL-2.0
/* Each port's counters and gauges, once a second. */
#include "history/store/courier.h"
#include "history/store/port_track.h"

#define NOT_AT_REST UINT32_MAX

static struct book book = { TABLE_PORT_FRAMES };
static struct port_track **tracks; /* by key */
static size_t track_count;

static uint64_t key_of(uint32_t device, uint32_t port)
{
	return (uint64_t)device << 32 | port;
}

/* Where the track is, or would go. */
static size_t position_of(uint64_t key)
{
	size_t low = 0, high = track_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (tracks[middle]->key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct port_track *track_of(uint32_t device, uint32_t port)
{
	uint64_t key = key_of(device, port);
	size_t position = position_of(key);

	if (position == track_count || tracks[position]->key != key) {
		tracks = array_grow(tracks, track_count++, sizeof(struct port_track *));
		memmove(&tracks[position + 1], &tracks[position],
			(track_count - 1 - position) * sizeof(struct port_track *));
		tracks[position] = NEW(struct port_track);
		tracks[position]->key = key;
	}
	return tracks[position];
}

/* With @in_chapter they end there, and otherwise their chapter has. */
static void drop_columns(struct port_track *track, bool in_chapter)
{
	for (size_t id = 0; id <= COUNTER_COUNT; id++) {
		struct column *column =
			id < COUNTER_COUNT ? &track->counters[id].column : &track->samples;

		if (in_chapter)
			chapter_end_column(&book.chapter, column);
		column->number = 0;
		column->grade = GRADE_ABSENT;
		if (id < COUNTER_COUNT)
			track->counters[id].flags = 0;
	}
}

static bool has_changed(const struct port_track *track, const struct device *device,
			const struct port *port)
{
	return !track->description || track->driver != device->driver ||
	       track->state.rate_bps != port->state.rate_bps ||
	       strcmp(track->device, device->identity.name) != 0 ||
	       strcmp(track->state.state, port->state.state) != 0 ||
	       strcmp(track->state.link_layer, port->state.link_layer) != 0 ||
	       strcmp(track->state.netdev, port->state.netdev) != 0;
}

static void describe(struct port_track *track, const struct device *device, const struct port *port)
{
	CLEANUP(json_object_putp) json_object *row = must(json_object_new_object());

	put_port_identity(row, device, port);
	free(track->description);
	track->description = must(strdup(document_text(row)));
	track->driver = device->driver;
	track->state = port->state;
	memcpy(track->device, device->identity.name, sizeof(track->device));
}

static void declare(struct port_track *track)
{
	drop_columns(track, track->chapter == book.id);
	track->chapter = book.id;
	track->subject = chapter_add_subject(&book.chapter, track->description);
	chapter_add_column(&book.chapter, &track->samples, track->subject, NAME_SAMPLES);
}

/*
 * Growth is divided by the time between the two readings, not between the frames: a port
 * may be read more slowly than frames are taken, or out of step with them.
 */
static void add_entry(struct port_track *track, enum counter_id id, const struct counter *counter,
		      const struct figure *figure)
{
	struct port_column *kept = &track->counters[id];
	enum grade grade = grade_of(figure);
	uint64_t pace = PACE_UNKNOWN;

	/* What it counted while it was away is no frame's growth, so a new column starts there. */
	if (kept->read_ns < track->back_ns) {
		chapter_end_column(&book.chapter, &kept->column);
		kept->read_ns = 0;
	}
	if (!kept->column.number) {
		if (!kept->read_ns)
			kept->column.total = counter->total;
		chapter_add_column(&book.chapter, &kept->column, track->subject, id);
	}

	kept->at_rest = counter->total == kept->column.total;
	if (counter_info[id].is_gauge) {
		kept->at_rest = true;
		pace = NO_PACE;
	} else if (grade >= GRADE_STALE) {
		kept->at_rest = true;
	} else if (kept->read_ns && counter->complete_ns > kept->read_ns) {
		pace = kept->at_rest ? NO_PACE : pace_of_time(counter->complete_ns - kept->read_ns);
	} else {
		pace = figure->has_rate ? pace_of_rate(figure->rate) : PACE_UNKNOWN;
		kept->at_rest = false;
	}
	chapter_add_entry(&book.chapter, &kept->column, counter->total, grade, pace);
}

/* All that a grade depends on, but for the time. 0 for a counter that is absent. */
static uint32_t flags_of(const struct counter *counter)
{
	uint32_t flags;

	_Static_assert(offsetof(struct counter, saturated) == offsetof(struct counter, present) + 3,
		       "present, has_rate, partial and saturated are read as one word");
	memcpy(&flags, (const char *)counter + offsetof(struct counter, present), sizeof(flags));
	return flags;
}

static void capture_counter(struct port_track *track, enum counter_id id,
			    const struct counter *counter, uint64_t now_ns)
{
	struct figure figure = counter_figure(counter, now_ns);
	struct port_column *kept = &track->counters[id];

	if (!counter->present)
		chapter_end_column(&book.chapter, &kept->column);
	else if (counter->total != kept->column.total || grade_of(&figure) != kept->column.grade ||
		 (!kept->at_rest && counter->complete_ns != kept->read_ns))
		add_entry(track, id, counter, &figure);
	kept->flags = !counter->present || (kept->at_rest && kept->column.grade != GRADE_STALE) ?
			      flags_of(counter) :
			      NOT_AT_REST;
}

/* For a frame that is dropped, whose growth must not land in the next one that is kept. */
static void rebase(struct port_track *track, const struct port *port)
{
	for (size_t id = 0; id < COUNTER_COUNT; id++) {
		track->counters[id].column.total = port->counters[id].total;
		track->counters[id].read_ns = port->counters[id].complete_ns;
	}
}

static void capture_port(const struct frame *frame, const struct device *device,
			 const struct port *port)
{
	struct port_track *track = track_of(device->index, port->number);
	bool changed = has_changed(track, device, port);
	const struct counter *counter = port->counters;
	uint64_t now_ns = frame->model->now_ns;

	if (track->seen_ns && track->seen_ns != frame->previous_ns)
		track->back_ns = device->added_ns;
	track->seen_ns = frame->now_ns;
	if (!book.id) {
		rebase(track, port);
		return;
	}

	if (changed)
		describe(track, device, port);
	if (changed || track->chapter != book.id)
		declare(track);
	if (port->samples != track->samples.total || !track->samples.grade)
		chapter_add_entry(&book.chapter, &track->samples, port->samples, GRADE_OK, NO_PACE);

	/* Most counters never move, so this is most of what history costs an idle node. */
	for (struct port_column *kept = track->counters; kept < track->counters + COUNTER_COUNT;
	     kept++, counter++) {
		uint32_t flags = flags_of(counter);

		if (!(flags | kept->flags))
			continue;
		if (flags != kept->flags || counter->total != kept->column.total ||
		    now_ns > counter->stale_after_ns)
			capture_counter(track, kept - track->counters, counter, now_ns);
		kept->read_ns = counter->complete_ns;
	}
}

/* A device that is only between namespaces comes back with its totals. */
static bool is_over(struct port_track *track, const struct frame *frame)
{
	if (track->seen_ns == frame->now_ns)
		return false;
	if (track->chapter)
		drop_columns(track, track->chapter == book.id);
	track->chapter = 0;
	return !device_find(frame->model, track->key >> 32);
}

void ports_capture(const struct frame *frame)
{
	size_t kept = 0;

	book_add_frame(&book, frame);
	for_each_device(device, frame->model)
		for (size_t i = 0; i < device->port_count; i++)
			capture_port(frame, device, &device->ports[i]);

	for (size_t i = 0; i < track_count; i++) {
		struct port_track *track = tracks[i];

		detail_expire(track, frame->now_ns);
		if (is_over(track, frame)) {
			detail_expire(track, UINT64_MAX);
			free(track->description);
			free(track);
		} else {
			tracks[kept++] = track;
		}
	}
	track_count = kept;
}

void ports_post(void)
{
	book_post(&book);
	for (size_t i = 0; i < track_count; i++)
		detail_post(tracks[i]);
}

void ports_take_sample(const struct model *model, const struct record *record)
{
	const struct device *device;
	const struct port *port;

	/* At that pace the frames have every sample. */
	if (record->sample.interval_ns >= NS_PER_SEC)
		return;

	device = device_find(model, record->device);
	port = device && !device->gone_ns ? device_port(device, record->port) : NULL;
	if (port)
		detail_take(track_of(device->index, port->number), port);
}

void ports_keep_detail(const struct finding *finding, uint64_t now_ns)
{
	for (size_t i = 0; i < track_count; i++)
		if (!*finding->device ||
		    (tracks[i]->key >> 32 == finding->device_index &&
		     (!finding->has_port || (uint32_t)tracks[i]->key == finding->port)))
			detail_keep(tracks[i], now_ns);
}
