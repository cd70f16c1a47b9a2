// SPDX-License-Identifier: GPL-2.0
/* What history covers, and the printing of answers. */
#include "history/store/answer.h"

#define INTERVALS_MAX 10000

static bool add_interval(const struct item *row, void *data)
{
	struct coverage *coverage = data;
	size_t count = coverage->covered_count;
	struct interval *last = count ? &coverage->covered[count - 1] : NULL;

	if (last && row->last_ms >= last->since_ms && row->first_ms <= last->until_ms) {
		last->since_ms = MIN(last->since_ms, row->first_ms);
		last->until_ms = MAX(last->until_ms, row->last_ms);
	} else {
		*APPEND(coverage->covered, coverage->covered_count) =
			(struct interval){ row->first_ms, row->last_ms };
	}
	return coverage->covered_count < INTERVALS_MAX;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct interval *)a)->since_ms,
		       ((const struct interval *)b)->since_ms);
}

/* Where the clock was set back, they overlap. */
static void join(struct coverage *coverage)
{
	struct interval *covered = coverage->covered;
	size_t count = 0;

	if (covered)
		qsort(covered, coverage->covered_count, sizeof(*covered), by_start);
	for (size_t i = 0; covered && i < coverage->covered_count; i++) {
		if (count && covered[i].since_ms <= covered[count - 1].until_ms)
			covered[count - 1].until_ms =
				MAX(covered[count - 1].until_ms, covered[i].until_ms);
		else
			covered[count++] = covered[i];
	}
	coverage->covered_count = count;
}

static void add_gap(struct coverage *coverage, int64_t since_ms, int64_t until_ms)
{
	if (since_ms < until_ms)
		*APPEND(coverage->gaps, coverage->gap_count) =
			(struct interval){ since_ms, until_ms };
}

static void cut_to_range(struct coverage *coverage)
{
	struct interval range = coverage->range;
	int64_t reached_ms = range.since_ms;
	size_t count = 0;

	for (size_t i = 0; i < coverage->covered_count; i++) {
		struct interval part = coverage->covered[i];

		if (i + 1 == coverage->covered_count &&
		    part.until_ms + FRAME_LASTS_MS > range.until_ms)
			part.until_ms = range.until_ms;
		part.since_ms = MAX(part.since_ms, range.since_ms);
		part.until_ms = MIN(part.until_ms, range.until_ms);
		if (part.since_ms > part.until_ms)
			continue;
		add_gap(coverage, reached_ms, part.since_ms);
		reached_ms = part.until_ms;
		coverage->covered[count++] = part;
	}
	coverage->covered_count = count;
	add_gap(coverage, reached_ms, range.until_ms);
}

static void find_intervals(struct coverage *coverage, enum table table, int64_t since_ms,
			   int64_t until_ms)
{
	store_each(&(struct selection){ table, since_ms - FRAME_LASTS_MS, until_ms }, add_interval,
		   coverage);
	join(coverage);
}

/* The future is no gap. But after the clock has been set back, some history lies there. */
void coverage_find(struct coverage *coverage, const struct request *request, enum table table)
{
	int64_t until_ms = request->until_ms == NOT_GIVEN ? TIME_MAX_MS : request->until_ms;
	struct interval *range = &coverage->range;
	struct store_report report;

	find_intervals(coverage, table, request->since_ms, until_ms);
	*range = (struct interval){ request->since_ms, request->now_ms };
	if (coverage->covered_count)
		range->until_ms = MAX(range->until_ms,
				      coverage->covered[coverage->covered_count - 1].until_ms);
	range->until_ms = MAX(MIN(range->until_ms, until_ms), request->since_ms);

	if (request->since_ms == NOT_GIVEN) {
		store_report(&report);
		range->since_ms =
			coverage->covered_count ? coverage->covered->since_ms : range->until_ms;
		if (request->answer == answer_timeline && report.oldest_ms)
			range->since_ms = MIN(range->since_ms, report.oldest_ms);
	}
	cut_to_range(coverage);
}

void coverage_free(struct coverage *coverage)
{
	free(coverage->covered);
	free(coverage->gaps);
}

static void put_interval(json_object *object, const struct interval *interval)
{
	json_put(object, "since", json_wall_time(interval->since_ms));
	json_put(object, "until", json_wall_time(interval->until_ms));
}

json_object *intervals_to_json(const struct interval *intervals, size_t count)
{
	json_object *list = must(json_object_new_array());

	for (size_t i = 0; i < count; i++) {
		json_object *row = must(json_object_new_object());

		put_interval(row, &intervals[i]);
		json_object_array_add(list, row);
	}
	return list;
}

void put_coverage(json_object *object, const struct coverage *coverage)
{
	int64_t covered_ms = 0;

	for (size_t i = 0; i < coverage->covered_count; i++)
		covered_ms += coverage->covered[i].until_ms - coverage->covered[i].since_ms;
	put_interval(object, &coverage->range);
	json_put_real(object, "covered_s", (double)covered_ms / MS_PER_SEC);
	json_put(object, "gaps", intervals_to_json(coverage->gaps, coverage->gap_count));
}

char *no_history(const struct request *request, enum table table)
{
	CLEANUP(coverage_free) struct coverage all = {};
	int64_t time_ms = MAX(request->at_ms, request->since_ms);
	const struct interval *next;

	find_intervals(&all, table, 0, TIME_MAX_MS);
	if (!all.covered_count)
		return format("there is no history yet");

	for (next = all.covered; next < all.covered + all.covered_count; next++)
		if (next->since_ms > time_ms)
			break;
	if (next == all.covered)
		return format("there is no history of that time: it begins at %.19sZ",
			      wall_time_text(next->since_ms).text);
	if (next == all.covered + all.covered_count)
		return format("there is no history of that time: it ends at %.19sZ",
			      wall_time_text(next[-1].until_ms).text);
	return format("there is no history of that time: it has a gap from %.19sZ to %.19sZ",
		      wall_time_text(next[-1].until_ms).text, wall_time_text(next->since_ms).text);
}

static void print_separator(struct printbuf *out)
{
	print_text(out, printbuf_length(out) ? "," : "{");
}

void print_fields(struct printbuf *out, json_object *fields)
{
	int start = printbuf_length(out);

	json_print(out, fields);
	out->buf[start] = start ? ',' : '{';
	out->bpos--;
}

void print_list_start(struct printbuf *out, const char *key)
{
	print_separator(out);
	sprintbuf(out, "\"%s\":[", key);
}

void print_element(struct printbuf *out, json_object *element)
{
	print_text(out, out->buf[printbuf_length(out) - 1] == '[' ? "\n" : ",\n");
	json_print(out, element);
}

void print_list_end(struct printbuf *out, const char *truncation_key, bool truncated)
{
	sprintbuf(out, "],\"%s\":%s", truncation_key, truncated ? "true" : "false");
}

void print_end(struct printbuf *out)
{
	print_text(out, "}\n");
}
