// SPDX-License-Identifier: GPL-2.0
/* /v1/history: what is covered, and what happened. */
#include "history/store/answer.h"
#include "history/store/stored_finding.h"

#define EVENTS_USUALLY 1000

struct line {
	int64_t time_ms;
	int64_t order;
	char *text;
};

/* The newest events of a range. */
struct timeline {
	const struct query *query;
	struct interval range; /* its start moves up as older events are dropped */
	struct line *lines;
	size_t count, limit;
	bool truncated;
};

static int newest_first(const void *first, const void *second)
{
	const struct line *a = first, *b = second;

	return COMPARE(b->time_ms, a->time_ms) ?: COMPARE(b->order, a->order);
}

static void cut_to_limit(struct timeline *timeline)
{
	if (timeline->lines)
		qsort(timeline->lines, timeline->count, sizeof(struct line), newest_first);
	while (timeline->lines && timeline->count > timeline->limit) {
		struct line *dropped = &timeline->lines[--timeline->count];

		timeline->range.since_ms = dropped->time_ms;
		timeline->truncated = true;
		free(dropped->text);
	}
}

static void add_line(struct timeline *timeline, int64_t time_ms, int64_t order, json_object *fields)
{
	if (time_ms < timeline->range.since_ms || time_ms > timeline->range.until_ms)
		return;

	*APPEND(timeline->lines, timeline->count) =
		(struct line){ time_ms, order,
			       format("{\"time\":\"%s\",%s", wall_time_text(time_ms).text,
				      document_text(fields) + 1) };
	if (timeline->count == 2 * timeline->limit)
		cut_to_limit(timeline);
}

static bool take_event(const struct item *row, void *data)
{
	struct timeline *timeline = data;
	const struct query *query = timeline->query;
	CLEANUP(json_object_putp) json_object *event = NULL;
	bool is_finding, has_device;

	if (row->last_ms < timeline->range.since_ms)
		return true;

	event = store_document(row);
	is_finding = member(event, "cause");
	has_device = member(event, "device");
	if (!event ||
	    ((is_finding || has_device) &&
	     !query_wants_device(query, member_text(event, "device"))) ||
	    (is_finding && query->job && !finding_sides_of(event, query->job, &query->viewer)))
		return event;

	if (is_finding)
		finding_word_for(event, &query->viewer);
	add_line(timeline, row->first_ms, row->id, event);
	return true;
}

static void add_job_line(struct timeline *timeline, const struct item *row, const char *name,
			 int64_t time_ms, int64_t order)
{
	CLEANUP(json_object_putp) json_object *event = must(json_object_new_object());

	json_put_text(event, "event", name);
	json_put_text(event, "job", row->name);
	json_put_number(event, "uid", row->uid);
	add_line(timeline, time_ms, order, event);
}

static bool take_job(const struct item *row, void *data)
{
	struct timeline *timeline = data;
	const struct viewer *viewer = &timeline->query->viewer;
	CLEANUP(json_object_putp) json_object *summary = NULL;

	if (row->last_ms < timeline->range.since_ms ||
	    (!viewer->sees_all && viewer->uid != row->uid))
		return true;

	/* The kernel is no job, and one that is older than its row's daemon did not start then. */
	summary = store_document(row);
	if (member(summary, "cgroup") && !member(summary, "base"))
		add_job_line(timeline, row, "job_start", member_number(summary, "start_ms"), 0);
	if (member(summary, "cgroup") && !member_is_true(summary, "active"))
		add_job_line(timeline, row, "job_end", member_number(summary, "end_ms"), INT64_MAX);
	return summary;
}

static void print_events(struct printbuf *out, struct timeline *timeline)
{
	struct selection selection = { TABLE_EVENTS, timeline->range.since_ms,
				       timeline->range.until_ms };

	store_each(&selection, take_event, timeline);
	selection.table = TABLE_JOBS;
	selection.name = timeline->query->job;
	store_each(&selection, take_job, timeline);
	cut_to_limit(timeline);

	print_list_start(out, "events");
	for (size_t i = timeline->count; i--;) {
		print_text(out, "\n");
		print_text(out, timeline->lines[i].text);
		print_text(out, i ? "," : "");
		free(timeline->lines[i].text);
	}
	print_list_end(out, "truncated", timeline->truncated);
	free(timeline->lines);
}

void answer_timeline(struct request *request)
{
	struct timeline timeline = { request->query,
				     .limit = request->query->limit ?: EVENTS_USUALLY };
	CLEANUP(coverage_free) struct coverage coverage = {};
	json_object *fields = must(json_object_new_object());

	coverage_find(&coverage, request, TABLE_PORT_FRAMES);
	timeline.range = coverage.range;
	put_coverage(fields, &coverage);
	json_put(fields, "covered", intervals_to_json(coverage.covered, coverage.covered_count));
	json_put(fields, "findings",
		 findings_between(request, coverage.range, &timeline.truncated));
	print_fields(request->out, fields);

	print_events(request->out, &timeline);
	if (request->name_count)
		print_series(request, coverage.range);
	print_end(request->out);
}
