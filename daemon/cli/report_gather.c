// SPDX-License-Identifier: GPL-2.0
/* Asks for the figures first, and then for the series of only those that are worth a plot. */
#include <string.h>

#include "cli/growth.h"
#include "cli/incident.h"
#include "cli/report.h"
#include "cli/request.h"
#include "cli/verdict.h"

#define PORTS_PLOTTED 4
#define BYSTANDERS_PLOTTED 3
#define COUNTERS_MAX 16 /* in one question */
#define STEPS 600
#define BUSIEST_JOBS "12"
#define NAMED_JOBS_MAX 8

/* Spares the daemon the series of every job beside a port's, and the reverse. */
#define NO_SUCH_NAME "/"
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

json_object *jobs_involved(json_object *answers)
{
	OWNED json_object *named = jobs_named_by(field(field(answers, "why"), "findings"));
	OWNED json_object *jobs = busiest_first(field(field(answers, "jobs"), "jobs"));
	json_object *involved = must(json_object_new_array()), *job;

	for_each_row(job, jobs)
		if (field(named, text_of(job, "job")))
			json_object_array_add(involved, json_object_get(job));
	for_each_row(job, jobs)
		if (!field(named, text_of(job, "job")))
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
static char *counters_to_plot(json_object *port, json_object *findings)
{
	CLEANUP(freep) const struct sign_family **families = families_for(findings);
	char *names = NULL;
	size_t size, count = 2;
	FILE *out = must(open_memstream(&names, &size));

	fputs(counter_of(port, "tx_bytes") ? "tx_bytes,rx_bytes" : "tx_packets,rx_packets", out);
	for (size_t i = 0; families[i]; i++) {
		add_moving(out, &count, members_of(port, "counters"), "growth", families[i]);
		add_moving(out, &count, members_of(port, "gauges"), "peak", families[i]);
	}
	fclose(out);
	return names;
}

/* Around a finding, history has every sample. */
static int64_t plot_step_us(struct period period)
{
	static const int64_t fine_us[] = { US_PER_SEC / 10, US_PER_SEC / 5, US_PER_SEC / 2 };

	for (size_t i = 0; i < ARRAY_SIZE(fine_us); i++)
		if (period.until_us - period.since_us <= STEPS * fine_us[i])
			return fine_us[i];
	return step_for(period, STEPS);
}

static void add_plotted(json_object *plotted, const char *kind, json_object *row,
			json_object *history)
{
	json_object *entry = must(json_object_new_object());

	json_object_object_add(entry, kind, json_object_get(row));
	json_object_object_add(entry, "history", history);
	json_object_array_add(plotted, entry);
}

static json_object *gather_series(const struct invocation *invocation, json_object *answers,
				  struct period period)
{
	json_object *findings = field(field(answers, "why"), "findings");
	OWNED json_object *ports = ports_involved(answers), *jobs = jobs_involved(answers);
	OWNED json_object *named = jobs_named_by(findings);
	json_object *plotted = must(json_object_new_array()), *row;
	/* A busy bystander's line would flatten those of the jobs that matter. */
	size_t job_count = MIN(json_object_object_length(named) ?: BYSTANDERS_PLOTTED, LINES_MAX);

	for_each_row(row, ports) {
		CLEANUP(freep) char *counters = counters_to_plot(row, findings);

		add_plotted(plotted, "port", row,
			    ASK(invocation, "history", period, text_of(row, "device"), NO_SUCH_NAME,
				"1", counters, plot_step_us(period)));
	}
	for_each_row(row, jobs)
		if (row_index < job_count)
			add_plotted(plotted, "job", row,
				    ASK(invocation, "history", period, NO_SUCH_NAME,
					text_of(row, "job"), "1", JOB_COUNTERS,
					plot_step_us(period)));
	return plotted;
}

static bool lists_job(json_object *jobs, const char *name)
{
	json_object *job;

	for_each_row(job, jobs)
		if (!strcmp(text_of(job, "job"), name))
			return true;
	return false;
}

/* A victim is seldom among the busiest. */
static json_object *gather_jobs(const struct invocation *invocation, json_object *findings,
				struct period period)
{
	json_object *answer =
		ASK(invocation, "jobs", period, .limit = BUSIEST_JOBS, .may_be_lacking = true);
	OWNED json_object *named = jobs_named_by(findings);
	json_object *jobs = field(answer, "jobs"), *job;
	size_t asked = 0;

	json_object_object_foreach(named, name, side) {
		OWNED json_object *more = NULL;

		(void)side;
		if (!flag_of(answer, "truncated") || lists_job(jobs, name) ||
		    asked++ >= NAMED_JOBS_MAX)
			continue;
		more = ASK(invocation, "jobs", period, .job = name, .may_be_lacking = true);
		for_each_row(job, field(more, "jobs"))
			json_object_array_add(jobs, json_object_get(job));
	}
	return answer;
}

json_object *gather_report(const struct invocation *invocation)
{
	struct period period = period_of(invocation);
	json_object *answers = must(json_object_new_object());

	json_object_object_add(answers, "status", ASK(invocation, "status"));
	period = period_of_incident(invocation, period, field(answers, "status"));
	json_object_object_add(answers, "history",
			       ASK(invocation, "history", period, .limit = EVENTS_MAX));
	json_object_object_add(answers, "why", ASK(invocation, "why", period));
	json_object_object_add(answers, "ports",
			       ASK(invocation, "ports", period, .may_be_lacking = true));
	json_object_object_add(
		answers, "jobs",
		gather_jobs(invocation, field(field(answers, "why"), "findings"), period));
	json_object_object_add(answers, "plotted", gather_series(invocation, answers, period));
	return answers;
}
