/* SPDX-License-Identifier: GPL-2.0 */
/* For a command that puts several of the daemon's answers together. */
#ifndef RDMASCOPE_CLI_REQUEST_H
#define RDMASCOPE_CLI_REQUEST_H

#include "cli/period.h"

/* Whatever is NULL or 0 is left to the daemon. */
struct question {
	const char *view;
	struct period period;
	const char *device, *job, *limit, *counters;
	int64_t step_us;
	bool may_be_lacking; /* if history has nothing on it, the answer is NULL */
};

/* Returns the answer, or exits with the reason. */
json_object *ask(const struct invocation *invocation, const struct question *question);

#define ASK(invocation, ...) ask(invocation, &(const struct question){ __VA_ARGS__ })

/* For a variable that owns a reference. */
#define OWNED CLEANUP(json_object_putp)
DEFINE_CLEANUP(json_object *, json_object_put)

const char *json_as_it_came(json_object *answer);

/* A number alone is a Slurm job's. NULL stays NULL. */
const char *as_job_name(const char *text);

#endif
