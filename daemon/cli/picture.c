// SPDX-License-Identifier: GPL-2.0
/* The traffic at the top of `rdmascope history`. */
#include <math.h>
#include <string.h>

#include "cli/series.h"
#include "cli/verdict.h"

#define LABEL_WIDTH 16
#define PORTS_SHOWN 8
#define JOBS_SHOWN 4
#define TICKS 4
#define UNKNOWN_MARK "·"

/* A port or a job, with what it sent and received. */
struct strip {
	json_object *ways[2];
	double weight;
	bool is_named;
};

struct picture {
	json_object *history;
	struct grid grid;
	size_t columns;
};

static const char *const counters[][2] = { { "tx_bytes", "rx_bytes" },
					   { "tx_packets", "rx_packets" } };

static double sum_of(json_object *points)
{
	double sum = 0;

	for (size_t i = 0; i < length_of(points); i++)
		sum += fmax(point_at(points, i), 0);
	return sum;
}

static bool knows_any(json_object *points)
{
	for (size_t i = 0; i < length_of(points); i++)
		if (!isnan(point_at(points, i)))
			return true;
	return false;
}

/* Packets stand in for bytes that are not known. */
static bool strip_from(json_object *history, json_object *series, struct strip *strip)
{
	const char *counter = text_of(series, "counter");
	size_t unit = !strcmp(counter, counters[1][0]);

	if (strcmp(counter, counters[unit][0]) != 0 ||
	    (unit && series_of(history, port_or_job(series), counters[0][0])))
		return false;

	*strip = (struct strip){ { series,
				   series_of(history, port_or_job(series), counters[unit][1]) } };
	strip->weight = sum_of(field(series, "mean")) + sum_of(field(strip->ways[1], "mean"));
	return true;
}

static int by_name(const void *first, const void *second)
{
	const struct strip *a = first, *b = second;

	return strverscmp(port_or_job(a->ways[0]), port_or_job(b->ways[0]));
}

static int by_interest(const void *first, const void *second)
{
	const struct strip *a = first, *b = second;

	return COMPARE(b->is_named, a->is_named) ?: COMPARE(b->weight, a->weight) ?: by_name(a, b);
}

static void print_label(const char *name, const char *way)
{
	int width = LABEL_WIDTH - (int)strlen(" tx ");

	/* Half a job's name is worse than a line more. */
	if (mbstowcs(NULL, name, 0) != strlen(name) || strlen(name) > (size_t)width) {
		puts(name);
		name = "";
	}
	printf("%-*s %2s ", width, name, way);
}

/* A bar is a step's mean, beside the highest of the row. Only nothing at all is blank. */
static void print_sparkline(const struct picture *picture, json_object *series)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	json_object *points = field(series, "mean");
	double top = highest_point(points);

	for (size_t i = 0; i < picture->columns; i++) {
		double point = point_at(points, i);
		size_t height = point > 0 ? MAX(lround(point / top * 8), 1) : 0;

		fputs(isnan(point) ? UNKNOWN_MARK : bars[height], stdout);
	}
	printf(" %s%s\n", as_point(top, text_of(series, "counter")),
	       strstr(text_of(series, "counter"), "packets") ? " pkt" : "");
}

static void print_strip(const struct picture *picture, const struct strip *strip)
{
	const char *name = port_or_job(strip->ways[0]);

	for (size_t way = 0; way < 2; way++) {
		if (!highest_point(field(strip->ways[way], "mean")) && (way || strip->weight))
			continue;
		print_label(name, way ? "rx" : "tx");
		print_sparkline(picture, strip->ways[way]);
		name = "";
	}
}

static void print_strips(const struct picture *picture, bool of_jobs)
{
	json_object *findings = field(picture->history, "findings"), *series;
	json_object *named = jobs_named_by(findings);
	CLEANUP(freep) struct strip *strips = NULL;
	size_t count = 0, idle = 0, shown;
	struct strip strip;

	for_each_row(series, field(picture->history, "series")) {
		if (!!field(series, "job") != of_jobs ||
		    !strip_from(picture->history, series, &strip))
			continue;
		strip.is_named = of_jobs ? !!field(named, text_of(series, "job")) :
					   any_is_about(findings, series);
		if (strip.weight || strip.is_named)
			*APPEND(strips, count) = strip;
		else
			idle += knows_any(field(series, "mean"));
	}
	json_object_put(named);

	shown = MIN(count, of_jobs ? JOBS_SHOWN : PORTS_SHOWN);
	if (count) {
		qsort(strips, count, sizeof(*strips), by_interest);
		qsort(strips, shown, sizeof(*strips), by_name);
	}
	for (size_t i = 0; i < shown; i++)
		print_strip(picture, &strips[i]);

	if (shown < count)
		printf("%*s(%s; %s shows one)\n", LABEL_WIDTH, "",
		       of_jobs ? "more jobs had traffic" :
				 as_text("%s had traffic", as_count(count - shown, "more port")),
		       of_jobs ? "--job" : "--device");
	if (idle && !of_jobs)
		printf("%*s(%s had no traffic)\n", LABEL_WIDTH, "", as_count(idle, "port"));
}

static size_t column_of(const struct picture *picture, int64_t time_us)
{
	int64_t column = (time_us - picture->grid.start_us) / picture->grid.step_us;

	return MIN((size_t)MAX(column, 0), picture->columns - 1);
}

static void print_line(const char *label, char *line, size_t length)
{
	while (length && line[length - 1] == ' ')
		length--;
	printf("%-*s%.*s\n", LABEL_WIDTH, label, (int)length, line);
}

static void print_axis(const struct picture *picture)
{
	struct period period = period_in(picture->history);
	struct ticks ticks = ticks_between(period.since_us, period.until_us,
					   MAX(picture->columns * TICKS / PICTURE_STEPS, 1));
	char line[2 * PICTURE_STEPS];

	memset(line, ' ', sizeof(line));
	for (size_t i = 0; i < ticks.count; i++) {
		const char *label = as_text("|%s", as_time(ticks.form, ticks.times_us[i]));

		mempcpy(line + column_of(picture, ticks.times_us[i]), label, strlen(label));
	}
	print_line(as_text("by %s", as_length(picture->grid.step_us)), line, sizeof(line));
}

/* Even the shortest takes a whole column. */
static void print_marks(const struct picture *picture, const char *key)
{
	int64_t until_us = time_of(picture->history, "until");
	json_object *rows = field(picture->history, key), *row;
	char line[2 * PICTURE_STEPS];

	memset(line, ' ', sizeof(line));
	for_each_row(row, rows) {
		const char *mark = !field(row, "severity") ? "?" : is_critical(row) ? "#" : "=";
		size_t last = column_of(picture, end_of(row, until_us) - 1);

		for (size_t i = MIN(column_of(picture, time_of(row, "since")), last); i <= last;
		     i++)
			if (line[i] != '#')
				line[i] = *mark;
	}
	if (length_of(rows))
		print_line(key, line, sizeof(line));
}

void print_picture(json_object *history)
{
	struct picture picture = { history, grid_of(history) };

	picture.columns = MIN(picture.grid.steps, PICTURE_STEPS);
	if (!picture.columns || !length_of(field(history, "series")))
		return;

	putchar('\n');
	print_axis(&picture);
	print_strips(&picture, false);
	print_strips(&picture, true);
	print_marks(&picture, "findings");
	print_marks(&picture, "gaps");
}
