// SPDX-License-Identifier: GPL-2.0
/* The sparklines in the tables, and the two graphs at the head of a page. */
#include <math.h>

#include "cli/top.h"

#define GRAPH_GAP 2

static const struct {
	const char *name;
	enum tone tone;
} measures[MEASURE_COUNT] = {
	[MEASURE_TX_BYTES] = { "TX", TONE_SENT },
	[MEASURE_RX_BYTES] = { "RX", TONE_RECEIVED },
	[MEASURE_TX_PACKETS] = { "TX", TONE_SENT },
	[MEASURE_RX_PACKETS] = { "RX", TONE_RECEIVED },
	[MEASURE_BAR1_USED] = { "BAR1", TONE_SENT },
	[MEASURE_GPU_REGISTERED] = { "Registered", TONE_RECEIVED },
};

/* Where bytes are not known, packets are the next best. */
static enum measure best_measure(json_object *row, enum measure measure)
{
	enum measure packets = measure + MEASURE_TX_PACKETS - MEASURE_TX_BYTES;

	if (measure > MEASURE_RX_BYTES || !isnan(measure_of(row, measure)) ||
	    isnan(measure_of(row, packets)))
		return measure;
	return packets;
}

/* NAN if nothing but its own peak can be the scale. */
static double common_ceiling(const struct row *row, enum measure measure, size_t count)
{
	double points[SERIES_LENGTH];

	if (row->opens == PAGE_JOB)
		return series_read(ALL_JOBS, measure, row->top->feed.shown_tick, points, count);
	if (row->opens == PAGE_GPU)
		return number_at(row->data, "/bar1/total_bytes");
	return measure <= MEASURE_RX_BYTES ? number_at(row->data, "/rate_bps") / CHAR_BIT : NAN;
}

void draw_sparkline(const struct row *row, enum measure measure, const struct area *area)
{
	double points[SERIES_LENGTH], ceiling;

	measure = best_measure(row->data, measure);
	ceiling = series_read(row->key, measure, row->top->feed.shown_tick, points, area->width);
	if (!row->top->own_scales)
		ceiling = fmax(ceiling, common_ceiling(row, measure, area->width));
	paint_bars(area, points, ceiling, attributes_of(measures[measure].tone));
}

static const char *as_measured(enum measure measure, double value)
{
	json_object *number = isnan(value) ? NULL : must(json_object_new_double(value));
	const char *text;

	if (measure <= MEASURE_RX_BYTES)
		text = as_bit_rate(number, CHAR_BIT);
	else if (measure <= MEASURE_RX_PACKETS)
		text = as_text("%s pkt", as_rate(number));
	else
		text = as_bytes(number);
	json_object_put(number);
	return text;
}

/* A graph goes by its own peak, which its caption gives. */
static void draw_graph(const struct top *top, enum measure measure, const struct area *area)
{
	const struct area bars = { area->y + 1, area->x, area->height - 1, area->width };
	uint64_t seconds = area->width * top->feed.interval_ns / NS_PER_SEC;
	double points[SERIES_LENGTH], peak;
	attr_t attributes;
	int x;

	measure = best_measure(top->page->about, measure);
	attributes = attributes_of(measures[measure].tone);
	peak = series_read(top->page->subject, measure, top->feed.shown_tick, points, area->width);
	paint_bars(&bars, points, peak, attributes);

	x = paint_text(area->y, area->x, area->width, attributes | A_BOLD,
		       as_text("%s %s", measures[measure].name,
			       as_measured(measure, points[area->width - 1])));
	if (peak > 0)
		paint_text(area->y, x, area->x + area->width - x, A_DIM,
			   as_text("  peak %s in %ju s", as_measured(measure, peak),
				   (uintmax_t)seconds));
}

void draw_graphs(const struct top *top, const struct area *area)
{
	enum measure first = top->page->kind == PAGE_GPU ? MEASURE_BAR1_USED : MEASURE_TX_BYTES;
	struct area half = *area;

	half.width = MIN((area->width - GRAPH_GAP) / 2, SERIES_LENGTH);
	draw_graph(top, first, &half);
	half.x += half.width + GRAPH_GAP;
	draw_graph(top, first + 1, &half);
}
