/* SPDX-License-Identifier: GPL-2.0 */
/* Which stretch of history to show. `status` is the daemon's. */
#ifndef RDMASCOPE_CLI_INCIDENT_H
#define RDMASCOPE_CLI_INCIDENT_H

#include "cli/period.h"

#define EVENTS_MAX "10000" /* that the daemon gives */

/* The period with both its ends: what is around a moment, or else at least an hour. */
struct period period_to_show(struct period asked, json_object *status);

/*
 * The latest findings, or those nearest to --at, with those that lead up to them and some time on
 * both sides. If there are none, or a range was asked for, it is period_to_show().
 */
struct period period_of_incident(const struct invocation *invocation, struct period asked,
				 json_object *status);

/* When the latest finding was open, or zeros. */
struct period latest_finding(const struct invocation *invocation);

#endif
