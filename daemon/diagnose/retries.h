/* SPDX-License-Identifier: GPL-2.0 */
/* What stands in for a count of timeouts on Soft-RoCE. All of it is zero on any other driver. */
#ifndef RDMASCOPE_DIAGNOSE_RETRIES_H
#define RDMASCOPE_DIAGNOSE_RETRIES_H

#include "diagnose/usage.h"

struct retries {
	uint64_t
		count; /* since the last tick, with no gap reported lately that would explain them */
	bool stop_a_job;

	uint64_t total, gap_history;
	uint64_t time_ns, first_ns, last_ns;
};

/* Worked out once a tick. */
const struct retries *retries_of(const struct scope *scope);

/* Whether this job has got nowhere since about when they began. */
bool retries_stop(const struct retries *retries, const struct user *user);

void note_retries(struct finding *finding, const struct retries *retries);

#endif
