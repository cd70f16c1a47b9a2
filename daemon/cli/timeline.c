// SPDX-License-Identifier: GPL-2.0
#include "cli/timeline.h"

#include <string.h>

#include "cli/request.h"
#include "cli/verdict.h"

#define EVENTS_UNFOLDED 30 /* a screen of them */
#define CROWD_MIN 3

struct builder {
	struct timeline timeline;
	struct period period;
	json_object *findings, *events;
	json_object *named; /* a key for each job that a finding names */
	json_object *said;  /* the last word on each cause in each place */
};

const char *port_or_job(json_object *row)
{
	return field(row, "job") ? text_of(row, "job") : as_place(row);
}

static void name_jobs(json_object *named, json_object *findings, const char *key, const char *side)
{
	json_object *finding, *job;

	for_each_row(finding, findings) {
		name_jobs(named, field(finding, "consequences"), key, side);
		for_each_row(job, field(finding, key)) {
			const char *name = json_object_get_string(job);
			bool is_both =
				field(named, name) && strcmp(text_of(named, name), side) != 0;

			json_object_object_add(
				named, name, must(json_object_new_string(is_both ? "both" : side)));
		}
	}
}

json_object *jobs_named_by(json_object *findings)
{
	json_object *named = must(json_object_new_object());

	name_jobs(named, findings, "suspects", "suspect");
	name_jobs(named, findings, "victims", "victim");
	return named;
}

/* Takes the text over. */
static struct entry *add(struct builder *builder, int64_t time_us, const char *label, char *text)
{
	struct timeline *timeline = &builder->timeline;
	size_t order = timeline->count;

	*APPEND(timeline->entries, timeline->count) =
		(struct entry){ MAX(time_us, builder->period.since_us), order, label, text };
	return &timeline->entries[order];
}

static bool is_kind(json_object *event, const char *prefix)
{
	return !strncmp(text_of(event, "event"), prefix, strlen(prefix));
}

static bool differ_in(json_object *a, json_object *b, const char *key)
{
	return !json_object_equal(field(a, key), field(b, key));
}

/* A fault that keeps coming back is spelt out once. */
static void add_verdict(struct builder *builder, int64_t time_us, json_object *finding,
			const char *remark)
{
	CLEANUP(freep) char *suspects = parties_of(finding, "suspects");
	CLEANUP(freep) char *victims = parties_of(finding, "victims");
	CLEANUP(freep)
	char *what = format("%s on %s", text_of(finding, "cause"), as_place(finding));
	json_object *said = field(builder->said, what);
	char *text;

	if (said && !*remark && !differ_in(finding, said, "summary") &&
	    !differ_in(finding, said, "suspects") && !differ_in(finding, said, "victims"))
		text = format("%s again", what);
	else
		text = format("%s%s: %s%s%s%s%s", what, remark, text_of(finding, "summary"),
			      *suspects ? "; suspects " : "", suspects,
			      *victims ? "; victims " : "", victims);
	json_object_object_add(builder->said, what, json_object_get(finding));
	add(builder, time_us, is_critical(finding) ? "CRITICAL" : "DEGRADED", text)->severity =
		text_of(finding, "severity");
}

static void add_opening(struct builder *builder, int64_t since_us, json_object *finding)
{
	int64_t start_us = builder->period.since_us;

	add_verdict(builder, since_us, finding,
		    since_us < start_us ? as_text(", open since %s", as_clock(since_us, start_us)) :
					  "");
}

/* The list of events may be cut, and that of findings has only the last word on each. */
static void add_finding(struct builder *builder, json_object *finding, json_object *events)
{
	int64_t since_us = time_of(finding, "since"), until_us = time_of(finding, "until");
	json_object *said = NULL, *event;

	for_each_row(event, events) {
		int64_t time_us = time_of(event, "time");

		/* Each run of the daemon numbers its findings anew. */
		if (time_us < since_us || time_us > (until_us ?: INT64_MAX) ||
		    is_kind(event, "finding_clear"))
			continue;
		if (!said && is_kind(event, "finding_open"))
			add_opening(builder, since_us, event);
		else if (!said)
			break;
		else if (differ_in(event, said, "severity") || differ_in(event, said, "suspects"))
			add_verdict(builder, time_us, event, " changes");
		said = event;
	}
	if (!said)
		add_opening(builder, since_us, finding);
	if (until_us && until_us <= builder->period.until_us)
		add(builder, until_us, was_cut_off(finding) ? "last seen" : "ended",
		    format("%s on %s, %safter %s", text_of(finding, "cause"), as_place(finding),
			   was_cut_off(finding) ? "still open " : "",
			   as_length(until_us - since_us)));
}

static void add_findings(struct builder *builder)
{
	OWNED json_object *by_id = must(json_object_new_object());
	json_object *event, *finding;

	for_each_row(event, builder->events) {
		const char *id = text_of(event, "id");

		if (!is_kind(event, "finding_"))
			continue;
		if (!field(by_id, id))
			json_object_object_add(by_id, id, must(json_object_new_array()));
		json_object_array_add(field(by_id, id), json_object_get(event));
	}
	for_each_row(finding, builder->findings)
		add_finding(builder, finding, field(by_id, text_of(finding, "id")));
}

static void add_gaps(struct builder *builder, json_object *gaps)
{
	json_object *gap;

	for_each_row(gap, gaps) {
		struct period lost = period_in(gap);

		add(builder, lost.since_us, "GAP",
		    format("no history for %s, until %s", as_length(lost.until_us - lost.since_us),
			   as_clock(lost.until_us, lost.since_us)));
	}
}

static void add_event(struct builder *builder, json_object *event)
{
	static const char *const phrases[][3] = {
		{ "job_start", "job", "starts" },
		{ "job_end", "job", "ends" },
		{ "device_add", "device", "appears" },
		{ "device_remove", "device", "is removed" },
		{ "daemon_start", "node", "rdmascoped starts" },
		{ "daemon_stop", "node", "rdmascoped stops" },
		{ "module_load", "node", "the rdmascope module is loaded" },
		{ "module_unload", "node", "the rdmascope module is unloaded" },
	};
	int64_t time_us = time_of(event, "time");
	double step_s = json_object_get_double(field(event, "step_s"));
	bool has_subject = field(event, "job") || field(event, "device");

	if (is_kind(event, "port_state"))
		add(builder, time_us, "port",
		    format("%s is %s", as_place(event), text_of(event, "state")));
	if (is_kind(event, "clock_step"))
		add(builder, time_us, "node",
		    format("the clock is set %s by %s", step_s < 0 ? "back" : "forward",
			   as_length(llabs((int64_t)(step_s * US_PER_SEC)))));

	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if (is_kind(event, phrases[i][0]))
			add(builder, time_us, phrases[i][1],
			    format("%s%s%s%s", has_subject ? port_or_job(event) : "",
				   field(event, "uid") ?
					   as_text(" of %s", as_user(field(event, "uid"))) :
					   "",
				   has_subject ? " " : "", phrases[i][2]));
}

static bool is_bystander(const struct builder *builder, json_object *event)
{
	return is_kind(event, "job_") && !field(builder->named, text_of(event, "job"));
}

static bool joins_crowd(const struct builder *builder, json_object *first, json_object *event)
{
	if (is_bystander(builder, first))
		return is_bystander(builder, event);
	return field(first, "device") && !is_kind(first, "finding_") &&
	       !differ_in(first, event, "event") && !differ_in(first, event, "state") &&
	       time_of(event, "time") - time_of(first, "time") <= 2 * US_PER_SEC;
}

/* Returns how many events it has taken. */
static size_t add_crowd(struct builder *builder, size_t index)
{
	json_object *first = json_object_array_get_idx(builder->events, index), *last = NULL,
		    *event;
	int64_t time_us = time_of(first, "time");
	size_t count = 0, starts = 0;

	for (; (event = json_object_array_get_idx(builder->events, index + count)) &&
	       joins_crowd(builder, first, event);
	     count++) {
		starts += is_kind(event, "job_start");
		last = event;
	}
	if (count < CROWD_MIN)
		return 0;

	if (is_kind(first, "job_"))
		add(builder, time_us, "jobs",
		    format("%s and %s, up to %s", as_count(starts, "start"),
			   as_count(count - starts, "end"),
			   as_clock(time_of(last, "time"), time_us)));
	else if (is_kind(first, "port_state"))
		add(builder, time_us, "ports",
		    format("%s and %zu more are %s", as_place(first), count - 1,
			   text_of(first, "state")));
	else
		add(builder, time_us, "devices",
		    format("%s and %zu more %s", as_place(first), count - 1,
			   is_kind(first, "device_add") ? "appear" : "are removed"));
	return count;
}

static int by_time(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return COMPARE(a->time_us, b->time_us) ?: COMPARE(a->order, b->order);
}

struct timeline timeline_of(json_object *history, bool brief)
{
	OWNED json_object *named = jobs_named_by(field(history, "findings"));
	OWNED json_object *said = must(json_object_new_object());
	struct builder builder = { {},
				   period_in(history),
				   field(history, "findings"),
				   field(history, "events"),
				   named,
				   said };
	size_t count = length_of(builder.events), taken;

	for (size_t i = 0; i < count; i += MAX(taken, 1)) {
		taken = brief && count > EVENTS_UNFOLDED ? add_crowd(&builder, i) : 0;
		if (!taken)
			add_event(&builder, json_object_array_get_idx(builder.events, i));
	}
	add_findings(&builder);
	add_gaps(&builder, field(history, "gaps"));
	if (builder.timeline.count)
		qsort(builder.timeline.entries, builder.timeline.count, sizeof(struct entry),
		      by_time);
	return builder.timeline;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->count; i++)
		free(timeline->entries[i].text);
	free(timeline->entries);
}
