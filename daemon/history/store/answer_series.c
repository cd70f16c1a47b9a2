// SPDX-License-Identifier: GPL-2.0
/* The series of /v1/history: each step's mean and peak, for plots. */
#include <inttypes.h>

#include "history/store/scan.h"

#define STEPS_USUALLY 600
#define STEPS_MAX 2000
#define POINTS_MAX 250000
#define JOBS_SHOWN 16

struct point {
	double sum; /* of height times weight */
	float peak;
	float weight; /* in seconds; negative where it is from single samples */
};

struct plot {
	struct scan scan;
	const struct request *request;
	int64_t start_us, step_us, steps;
	size_t points;
	bool truncated;
	uint8_t places[NAME_COUNT]; /* from 1 */

	/* An entity's data has a place for each name: the number of its line, from 1. */
	void **lines;
	size_t line_count;
};

static struct point *line_of(struct plot *plot, struct entity *entity, unsigned int name)
{
	size_t *number;

	entity->data = entity->data ?: must(calloc(SERIES_NAMES_MAX, sizeof(*number)));
	number = (size_t *)entity->data + plot->places[name] - 1;
	if (!*number && plot->points + plot->steps > POINTS_MAX) {
		plot->truncated = true;
		return NULL;
	}
	if (!*number) {
		*APPEND(plot->lines, plot->line_count) =
			must(calloc(plot->steps, sizeof(struct point)));
		plot->points += plot->steps;
		*number = plot->line_count;
	}
	return plot->lines[*number - 1];
}

/* Single samples come first. A frame then adds nothing to their points that they lack. */
static void add_to_point(const struct plot *plot, struct point *point, double height,
			 double seconds)
{
	bool is_sample = plot->scan.table == TABLE_PORT_SAMPLES;

	if (!is_sample && point->weight < 0)
		return;
	point->sum += height * seconds;
	point->weight += (float)(is_sample ? -seconds : seconds);
	point->peak = MAX(point->peak, (float)height);
}

/* A frame counts in the step that has its middle, and in any whose own middle it has. */
static void add_frame(const struct plot *plot, struct point *line, double height, int64_t from_us,
		      int64_t to_us)
{
	int64_t step_us = plot->step_us, middle = (from_us + to_us) / 2 / step_us;
	int64_t first = (from_us + step_us / 2) / step_us,
		last = (to_us + step_us / 2) / step_us - 1;
	double seconds = (double)MIN(MAX(to_us - from_us, 1), step_us) / US_PER_SEC;

	for (int64_t i = MAX(MIN(first, middle), 0); i <= MAX(last, middle) && i < plot->steps; i++)
		add_to_point(plot, &line[i], height, seconds);
}

static void draw(struct scan *scan, struct entity *entity, unsigned int name,
		 const struct stretch *stretch)
{
	struct plot *plot = container_of(scan, struct plot, scan);
	bool is_gauge = name_is_gauge(name);
	struct point *line = line_of(plot, entity, name);

	if (!line || (is_gauge ? stretch->grade == GRADE_STALE : !stretch->has_rate))
		return;

	for (size_t frame = stretch->from; frame < stretch->to; frame++) {
		int64_t from_us =
			MAX(scan->times_us[frame], scan->covered_from_us) - plot->start_us;
		int64_t to_us = scan->times_us[frame + 1] - plot->start_us;

		if (to_us > from_us && (from_us + to_us >= 0 || to_us > plot->step_us / 2))
			add_frame(plot, line, is_gauge ? (double)stretch->total : stretch->rate,
				  MAX(from_us, 0), to_us);
	}
}

static void print_points(struct printbuf *out, const struct plot *plot, const struct point *line,
			 bool peaks)
{
	print_text(out, peaks ? ",\"peak\":[" : ",\"mean\":[");
	for (const struct point *point = line; point < line + plot->steps; point++) {
		double weight = point->weight < 0 ? -point->weight : point->weight;

		if (point > line)
			print_text(out, ",");
		if (weight > 0)
			sprintbuf(out, "%.6g", peaks ? point->peak : point->sum / weight);
		else
			print_text(out, "null");
	}
	print_text(out, "]");
}

static void print_line(const struct plot *plot, const struct entity *entity, size_t place)
{
	size_t number = entity->data ? ((const size_t *)entity->data)[place] : 0;
	struct printbuf *out = plot->request->out;
	json_object *row;

	if (!number)
		return;

	row = must(json_object_new_object());
	json_put_text(row, plot->scan.table == TABLE_JOB_FRAMES ? "job" : "device", entity->name);
	if (plot->scan.table != TABLE_JOB_FRAMES)
		json_put_number(row, "port", entity->port);
	json_put_text(row, "counter", name_text(plot->request->names[place]));

	/* The points go in before the row's closing brace. */
	print_element(out, row);
	out->bpos--;
	print_points(out, plot, plot->lines[number - 1], false);
	print_points(out, plot, plot->lines[number - 1], true);
	print_text(out, "}");
}

static void print_table(struct plot *plot, enum table table, struct interval range)
{
	const struct request *request = plot->request;
	struct scan *scan = &plot->scan;
	struct entity *entity;

	*scan = (struct scan){ request->query, table, range, .visit = draw };
	for (size_t i = 0; i < request->name_count; i++)
		scan->wanted[request->names[i]] = true;

	if (table == TABLE_JOB_FRAMES && !request->query->job)
		scan_choose_busiest(scan, JOBS_SHOWN);
	if (table == TABLE_PORT_FRAMES && plot->step_us < US_PER_SEC) {
		scan->table = TABLE_PORT_SAMPLES;
		scan_run(scan);
		scan->table = table;
	}
	scan_run(scan);

	RB_FOREACH(entity, entity_tree, &scan->entities)
		for (size_t place = 0; place < request->name_count; place++)
			print_line(plot, entity, place);
	plot->truncated |= scan->truncated;
	scan_free(scan);
	while (plot->line_count)
		free(plot->lines[--plot->line_count]);
}

void print_series(struct request *request, struct interval range)
{
	int64_t length_ms = MAX(range.until_ms - range.since_ms, 1);
	int64_t step_ms =
		request->step_ms ?: howmany(length_ms, STEPS_USUALLY * MS_PER_SEC) * MS_PER_SEC;
	struct plot plot = { .request = request,
			     .start_us = range.since_ms * US_PER_MS,
			     .step_us = step_ms * US_PER_MS,
			     .steps = howmany(length_ms, step_ms) };
	json_object *fields;

	if (plot.steps > STEPS_MAX) {
		request_refuse(request, HTTP_BAD_REQUEST,
			       format("that step gives %" PRId64 " points, and the most is %d",
				      plot.steps, STEPS_MAX));
		return;
	}
	for (size_t i = 0; i < request->name_count; i++)
		plot.places[request->names[i]] = i + 1;

	fields = must(json_object_new_object());
	json_put(fields, "start", json_wall_time(range.since_ms));
	json_put_real(fields, "step_s", (double)step_ms / MS_PER_SEC);
	json_put_number(fields, "steps", plot.steps);
	print_fields(request->out, fields);

	/* The frame after the range has its last moments. */
	range.until_ms += MS_PER_SEC;
	print_list_start(request->out, "series");
	print_table(&plot, TABLE_PORT_FRAMES, range);
	print_table(&plot, TABLE_JOB_FRAMES, range);
	print_list_end(request->out, "series_truncated", plot.truncated);
	free(plot.lines);
}
