/* SPDX-License-Identifier: GPL-2.0 */
/* An answer of /v1/history as sentences, in order of time. */
#ifndef RDMASCOPE_CLI_TIMELINE_H
#define RDMASCOPE_CLI_TIMELINE_H

#include "cli/period.h"

struct entry {
	int64_t time_us;
	size_t order;
	const char *label; /* such as DEGRADED, ended, GAP or job */
	char *text;
	const char *severity; /* of a finding, or else NULL */
};

struct timeline {
	struct entry *entries;
	size_t count;
};

/* With `brief`, a crowd of jobs that no finding names, or of ports, makes one entry. */
struct timeline timeline_of(json_object *history, bool brief);
void timeline_free(struct timeline *timeline);

/* A new object that maps each job in them to "suspect", "victim" or "both". */
json_object *jobs_named_by(json_object *findings);

/* "mlx5_0/1" or the job, for a row or a series that is about either. */
const char *port_or_job(json_object *row);

#endif
