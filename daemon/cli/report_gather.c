// SPDX-License-Identifier: GPL-2.0
/* Asks for the figures first, and then for the series of only those that are worth a plot. */
#include <string.h>

#include "cli/growth.h"
#include "cli/incident.h"
#include "cli/report.h"
#include "cli/request.h"
#include "cli/verdict.h"

#define PORTS_PLOTTED 4
#define COUNTERS_MAX 16 /* in one question */
#define STEPS 400
#define FINE_STEP_US (US_PER_SEC / 10)
#define JOB_COUNTERS                                                     \
	"tx_bytes,rx_bytes,tx_packets,rx_packets,tx_atomics,rx_atomics," \
	"registrations,failed_registrations,live_bytes"

/* A sorted copy, since --json prints the lists as they came. */
static json_object *busiest_first(json_object *rows)
{
	json_object *sorted = must(json_object_new_array()), *row;

	for_each_row(row, rows)
		json_object_array_add(sorted, json_object_get(row));
	json_object_array_sort(sorted, by_growth);
	return sorted;
}

json_object *jobs_involved(json_object *answers, size_t limit)
{
	OWNED json_object *named = jobs_named_by(field(field(answers, "why"), "findings"));
	OWNED json_object *jobs = busiest_first(field(field(answers, "jobs"), "jobs"));
	json_object *involved = must(json_object_new_array()), *job;

	for_each_row(job, jobs)
		if (length_of(involved) < limit && field(named, text_of(job, "job")))
			json_object_array_add(involved, json_object_get(job));
	for_each_row(job, jobs)
		if (length_of(involved) < limit && !field(named, text_of(job, "job")))
			json_object_array_add(involved, json_object_get(job));
	return involved;
}

static json_object *ports_involved(json_object *answers)
{
	OWNED json_object *ports = busiest_first(field(field(answers, "ports"), "ports"));
	json_object *findings = field(field(answers, "why"), "findings");
	json_object *involved = must(json_object_new_array()), *port;

	for_each_row(port, ports)
		if (length_of(involved) < PORTS_PLOTTED && any_is_about(findings, port))
			json_object_array_add(involved, json_object_get(port));
	if (length_of(involved))
		return involved;

	for_each_row(port, ports)
		if (port_index < PORTS_PLOTTED &&
		    (!port_index || growth_of(port, "tx_bytes", "rx_bytes")))
			json_object_array_add(involved, json_object_get(port));
	return involved;
}

static void add_moving(FILE *out, size_t *count, json_object *figures, const char *measure,
		       const struct sign_family *family)
{
	json_object_object_foreach(figures, name, figure) {
		if (*count < COUNTERS_MAX && number_of(figure, measure) &&
		    family_of(name) == family) {
			fprintf(out, ",%s", name);
			++*count;
		}
	}
}

/* The traffic, and whatever else has moved, in the order of the families. */
static char *counters_to_plot(json_object *port)
{
	char *names = NULL;
	size_t size, count = 2;
	FILE *out = must(open_memstream(&names, &size));

	fputs(counter_of(port, "tx_bytes") ? "tx_bytes,rx_bytes" : "tx_packets,rx_packets", out);
	for (const struct sign_family *family = sign_families; family->title; family++) {
		add_moving(out, &count, members_of(port, "counters"), "growth", family);
		add_moving(out, &count, members_of(port, "gauges"), "peak", family);
	}
	fclose(out);
	return names;
}

static void add_plotted(const struct invocation *invocation, json_object *plotted, json_object *row,
			struct period period)
{
	bool is_job = field(row, "job");
	CLEANUP(freep) char *counters = is_job ? NULL : counters_to_plot(row);
	json_object *entry = must(json_object_new_object());
	int64_t length_us = period.until_us - period.since_us;

	json_object_object_add(entry, is_job ? "job" : "port", json_object_get(row));
	json_object_object_add(
		entry, "history",
		ASK(invocation, "history", period, is_job ? NULL : text_of(row, "device"),
		    is_job ? text_of(row, "job") : NULL, "1", counters ?: JOB_COUNTERS,
		    length_us < STEPS * FINE_STEP_US ? FINE_STEP_US : step_for(period, STEPS)));
	json_object_array_add(plotted, entry);
}

static json_object *gather_series(const struct invocation *invocation, json_object *answers,
				  struct period period)
{
	OWNED json_object *ports = ports_involved(answers),
			  *jobs = jobs_involved(answers, LINES_MAX);
	json_object *plotted = must(json_object_new_array()), *row;

	for_each_row(row, ports)
		add_plotted(invocation, plotted, row, period);
	for_each_row(row, jobs)
		add_plotted(invocation, plotted, row, period);
	return plotted;
}

json_object *gather_report(const struct invocation *invocation)
{
	struct period period = period_of(invocation); /* its mistakes come before the daemon's */
	json_object *answers = must(json_object_new_object());

	json_object_object_add(answers, "status", ASK(invocation, "status"));
	period = period_of_incident(invocation, field(answers, "status"));
	json_object_object_add(answers, "history",
			       ASK(invocation, "history", period, .limit = EVENTS_MAX));
	json_object_object_add(answers, "why", ASK(invocation, "why", period));
	json_object_object_add(answers, "ports",
			       ASK(invocation, "ports", period, .may_be_lacking = true));
	json_object_object_add(answers, "jobs",
			       ASK(invocation, "jobs", period, .may_be_lacking = true));
	json_object_object_add(answers, "plotted", gather_series(invocation, answers, period));
	return answers;
}
