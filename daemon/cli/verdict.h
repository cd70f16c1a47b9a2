/* SPDX-License-Identifier: GPL-2.0 */
/* What `why` and `check` share. */
#ifndef RDMASCOPE_CLI_VERDICT_H
#define RDMASCOPE_CLI_VERDICT_H

#include "cli/cli.h"

#define EXIT_UNKNOWN 3

struct verdict_form {
	const char *usage;
	const char *no_answer; /* what goes to stdout before the reason; NULL for stderr */
	void (*print)(json_object *why);
	/* Without this, the command takes no --at, --since or --until. */
	void (*print_past)(const struct invocation *invocation, json_object *why);
};

/* Parses the options, asks the daemon and prints. Returns the exit status. */
int verdict_run(int argc, char **argv, const struct invocation *invocation,
		const struct verdict_form *form);

/* The exit status for an answer of /v1/why. */
int verdict_status(json_object *why);

/* "mlx5_0/1", "mlx5_0" or "this node", and "9 min". They last as those of fields.h do. */
const char *as_place(json_object *finding);
const char *as_age(json_object *finding);

bool is_critical(json_object *finding);

/* Whether it is about this port, or its device. */
bool is_about(json_object *finding, json_object *port);
bool any_is_about(json_object *findings, json_object *port);

/* The whole of `rdmascope why`, and one finding of it. */
void print_why(json_object *why);
void print_finding(json_object *finding);
void print_past_why(const struct invocation *invocation, json_object *why);

/* The parts of those. A label is "" for a line that goes on under the one before. */
typedef void detail_printer(const char *label, const char *text);

void print_headline(json_object *finding, const char *when);
void print_indented(const char *label, const char *text);
void print_details(json_object *finding, detail_printer *print);
void print_parties(json_object *finding, detail_printer *print);
void print_lines(const char *label, json_object *lines, detail_printer *print);
void print_verdict_end(json_object *why);
const char *without_findings(json_object *why);

/* "DEGRADED" for "degraded". */
const char *as_capitals(const char *word);

/* A malloc'd list of a finding's "victims" or "suspects", or "" if it has none. */
char *parties_of(json_object *finding, const char *side);

/* The same finding in another list, where it may be some other's consequence. */
json_object *finding_among(json_object *findings, json_object *wanted, bool or_folded);

/*
 * Findings from history, where one fault may have come and gone a hundred times. A group has one
 * cause, place and set of suspects: "all" its findings, and the "worst", which is shown in full.
 */
json_object *group_findings(json_object *findings, int64_t until_us);
bool is_worse(json_object *finding, json_object *other, int64_t until_us);
void print_repeats(json_object *group, int64_t beside_us, detail_printer *print);
void print_findings(json_object *findings, int64_t until_us);

/* The last word on a finding that has ended has the figures of a fault that was fading. */
void take_evidence_midway(const struct invocation *invocation, json_object *findings,
			  int64_t until_us);

#endif
