/* SPDX-License-Identifier: GPL-2.0 */
/* The findings that are open, as the model's tick leaves them. */
#ifndef RDMASCOPE_DIAGNOSE_DIAGNOSIS_H
#define RDMASCOPE_DIAGNOSE_DIAGNOSIS_H

#include "diagnose/finding.h"

#define INCIDENTS_MAX 256

/* A finding through time. */
struct incident {
	uint64_t id; /* 0 until it opens */
	const struct rule *rule;
	struct party subject;	   /* the tenant examined, if any */
	struct finding *finding;   /* the latest */
	struct finding *announced; /* as the last event had it */
	uint64_t since_ns;
	uint64_t seen_ns;
	uint64_t node_fault_ns; /* since when it has been this node's fault, or 0 */
	unsigned int seen_ticks;
	unsigned int missed_ticks;
	bool raised; /* in this tick */

	uint64_t folded_under; /* the id of the incident that explains it, or 0 */
	enum severity worst;   /* of it and its consequences */
};

/* One missed tick may be a late sample. After more, the fault has probably ended. */
static inline bool incident_is_fading(const struct incident *incident)
{
	return incident->missed_ticks > 1;
}

struct diagnosis {
	struct incident *incidents[INCIDENTS_MAX]; /* the open ones first, in the order shown */
	size_t count;
	size_t open_count;
	struct finding *overflow; /* what a rule fills in when there is no room */
	uint64_t opened[CAUSE_COUNT];
	uint64_t last_id;
	uint64_t next_event;
	uint64_t changes; /* grows when a finding opens, clears or changes its verdict */
};

/* In the order of the exit statuses. */
enum health {
	HEALTH_HEALTHY,
	HEALTH_DEGRADED,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN
};

struct model;
struct rule_memory;

enum health diagnosis_health(const struct model *model);
const char *health_name(enum health health);

/* Calls back, unless that is NULL, with each reason why a fault might not show. Counts them. */
size_t diagnosis_blindness(const struct model *model, void (*report)(void *data, const char *text),
			   void *data);

/* For the rest of the model. */
void diagnosis_tick(struct model *model);
void diagnosis_free(struct diagnosis *diagnosis);
void rule_memories_forget(struct rule_memory **first, uint32_t device);
void rule_memories_free(struct rule_memory *first);

/* For the engine: folds consequences under their causes, and sorts. */
void incidents_arrange(struct diagnosis *diagnosis);

#endif
