/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_CLI_REPORT_H
#define RDMASCOPE_CLI_REPORT_H

#include "cli/plot.h"

/*
 * A report is made from one object of the daemon's answers, which is what --json prints: "status",
 * "history", "why", "ports" and "jobs", of which the last two may be null, and "plotted", a list of
 * { "port" or "job": its row, "history": its series }.
 */
json_object *gather_report(const struct invocation *invocation);

/* The jobs that findings name and then the busiest, as a new list. */
json_object *jobs_involved(json_object *answers);

/* These write with html(). */
void write_page(json_object *answers);
void write_plots(json_object *answers, const struct backdrop *backdrop);

#endif
