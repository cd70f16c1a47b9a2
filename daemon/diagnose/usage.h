/* SPDX-License-Identifier: GPL-2.0 */
/* What a port and each of its jobs have been doing, kept once for all the rules that compare jobs. */
#ifndef RDMASCOPE_DIAGNOSE_USAGE_H
#define RDMASCOPE_DIAGNOSE_USAGE_H

#include "diagnose/rule.h"
#include "diagnose/trend.h"

/* Between two rates of the ledger's, and between one of those and the probe, which may come in bursts. */
#define JOBS_SLACK_NS (5 * NS_PER_SEC / 2)
#define PROBE_SLACK_NS (7 * NS_PER_SEC)

/* Rates in the busier direction. Those that are not known are NAN. */
struct activity {
	struct trend packets, writes, atomics;
	double bytes;
	double inbound;	      /* packets */
	uint64_t answered_ns; /* the last tick in which it was known to get anywhere */
};

struct usage {
	struct activity port; /* its atomics are without the probe's */
	struct activity jobs; /* the same, as late as the jobs' own figures; no steps */
	struct trend probe_speed[PROBE_PATHS]; /* one over the latency of an atomic */
	uint64_t first_ns, updated_ns;
};

/* A job on a port, or what is unattributed there. */
struct user {
	const struct account *account;
	const struct tenant *tenant;
	const struct activity *activity;
};

/* What belongs to the whole device is judged with its main port. */
bool is_main_port(const struct scope *scope);

const struct usage *usage_of(const struct scope *scope);

/* The one after @previous, or with NULL the first. The probe is none. The end has no account. */
struct user user_after(const struct scope *scope, const struct account *previous);

#define for_each_user(each, scope)                                       \
	for (struct user each = user_after(scope, NULL); (each).account; \
	     (each) = user_after(scope, (each).account))

/* Whether some job's own part in the traffic is known. */
bool jobs_are_told_apart(const struct scope *scope);

/* Whether nearly all that it sends or receives is atomics, by its counters or by its PSNs. */
bool user_does_atomics(const struct usage *usage, const struct user *user);

/* How many times slower the probe's atomics are than on a quiet port, or NAN. */
double probe_slowdown(const struct scope *scope);

/* The same against the time before this rate rose, if they slowed down with it; else NAN. */
double probe_slowdown_with(const struct scope *scope, const struct trend *rising);

/* Says that the probe would have helped, if it is not running. */
void note_missing_probe(const struct scope *scope, struct finding *finding);

/* A tenant's scope, moved to the device where it has the most regions. The device may be NULL. */
struct scope scope_of_regions(const struct scope *scope);

#endif
