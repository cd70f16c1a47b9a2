// SPDX-License-Identifier: GPL-2.0
/* Each port's counters and gauges, once a second. */
#include "history/store/capture.h"
#include "history/store/courier.h"

struct port_column {
	struct column column;
	uint64_t read_ns; /* when its total was read; 0 before the first time */
	bool at_rest;	  /* its latest entry has a rate of 0, or is of a gauge */
};

struct port_track {
	uint64_t key;
	uint64_t seen_ns;
	int64_t chapter;
	uint32_t subject;

	/* What the subject was described from. */
	char device[DEVICE_NAME_SIZE];
	const struct driver *driver;
	struct port_state state;

	struct detail *detail;
	struct column samples;
	struct port_column counters[COUNTER_COUNT];
};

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
		(void)APPEND(tracks, track_count);
		memmove(&tracks[position + 1], &tracks[position],
			(track_count - 1 - position) * sizeof(struct port_track *));
		tracks[position] = NEW(struct port_track);
		tracks[position]->key = key;
	}
	return tracks[position];
}

char *port_description(const struct device *device, const struct port *port)
{
	CLEANUP(json_object_putp) json_object *row = must(json_object_new_object());

	put_port_identity(row, device, port);
	return must(strdup(document_text(row)));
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
	}
}

static bool has_changed(const struct port_track *track, const struct device *device,
			const struct port *port)
{
	return track->driver != device->driver || track->state.rate_bps != port->state.rate_bps ||
	       strcmp(track->device, device->identity.name) != 0 ||
	       strcmp(track->state.state, port->state.state) != 0 ||
	       strcmp(track->state.link_layer, port->state.link_layer) != 0 ||
	       strcmp(track->state.netdev, port->state.netdev) != 0;
}

static void declare(struct port_track *track, const struct device *device, const struct port *port)
{
	CLEANUP(freep) char *description = port_description(device, port);

	drop_columns(track, track->chapter == book.id);
	track->chapter = book.id;
	track->subject = chapter_add_subject(&book.chapter, description);
	track->driver = device->driver;
	track->state = port->state;
	memcpy(track->device, device->identity.name, sizeof(track->device));
	chapter_add_column(&book.chapter, &track->samples, track->subject, NAME_SAMPLES);
}

/*
 * Growth is divided by the time between the two readings, not between the frames: a port
 * may be read more slowly than frames are taken, or out of step with them.
 */
static void add_entry(struct port_track *track, enum counter_id id, const struct counter *counter,
		      uint64_t now_ns)
{
	struct figure figure = counter_figure(counter, now_ns);
	struct port_column *kept = &track->counters[id];
	enum grade grade = grade_of(&figure);
	uint64_t pace = PACE_UNKNOWN;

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
		pace = figure.has_rate ? pace_of_rate(figure.rate) : PACE_UNKNOWN;
		kept->at_rest = false;
	}
	chapter_add_entry(&book.chapter, &kept->column, counter->total, grade, pace);
}

static void capture_port(const struct frame *frame, const struct device *device,
			 const struct port *port)
{
	struct port_track *track = track_of(device->index, port->number);
	uint64_t now_ns = frame->model->now_ns;

	track->seen_ns = frame->now_ns;
	if (track->chapter != book.id || has_changed(track, device, port))
		declare(track, device, port);
	if (port->samples != track->samples.total || !track->samples.grade)
		chapter_add_entry(&book.chapter, &track->samples, port->samples, GRADE_OK, NO_PACE);

	for (size_t id = 0; id < COUNTER_COUNT; id++) {
		const struct counter *counter = &port->counters[id];
		struct port_column *kept = &track->counters[id];
		struct figure figure;

		if (!counter->present) {
			if (kept->column.number)
				chapter_end_column(&book.chapter, &kept->column);
			continue;
		}

		figure = counter_figure(counter, now_ns);
		if (counter->total != kept->column.total || !kept->column.number ||
		    grade_of(&figure) != kept->column.grade ||
		    (!kept->at_rest && counter->complete_ns != kept->read_ns))
			add_entry(track, id, counter, now_ns);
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

	if (!book_add_frame(&book, frame))
		return;

	for_each_device(device, frame->model)
		for (size_t i = 0; i < device->port_count; i++)
			capture_port(frame, device, &device->ports[i]);

	for (size_t i = 0; i < track_count; i++) {
		struct port_track *track = tracks[i];

		if (!frame->follows)
			detail_post(track->detail);
		detail_tick(&track->detail, frame->now_ns);
		if (is_over(track, frame)) {
			detail_free(&track->detail);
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
		detail_post(tracks[i]->detail);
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
		detail_take(&track_of(device->index, port->number)->detail, device, port);
}

void ports_keep_detail(const struct finding *finding, uint64_t now_ns)
{
	for (size_t i = 0; i < track_count; i++)
		if (!*finding->device ||
		    (tracks[i]->key >> 32 == finding->device_index &&
		     (!finding->has_port || (uint32_t)tracks[i]->key == finding->port)))
			detail_keep(&tracks[i]->detail, now_ns);
}
