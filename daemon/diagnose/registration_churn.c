// SPDX-License-Identifier: GPL-2.0
/* A job registers memory and releases it again, over and over, where it could keep it. */
#include "diagnose/blame.h"

#define MANY_PER_SECOND 50

/* Few are enough if they are large, and take this share of a thread's time. */
#define FEW_PER_SECOND 5
#define TIME_SHARE 0.1

/* A job that starts, a cache that fills and a leak all keep what they register. */
#define KEPT_AT_MOST 0.25

struct previous {
	uint64_t time_ns, registered;
	uint32_t live;
	bool churned; /* at any pace */
};

/* By the module's totals, which stay exact when churn makes it lose events. */
static void examine(const struct scope *scope)
{
	const struct tenant *tenant = scope->tenant;
	struct previous *memory = RULE_MEMORY(scope, struct previous), before = *memory;
	uint32_t live = tenant->live[RDMASCOPE_KIND_MR];
	double made = (double)(tenant->registered.total - before.registered), rate, time_share;
	struct finding *finding;
	struct scope place;

	*memory = (struct previous){ scope->model->now_ns, tenant->registered.total, live };
	before.time_ns = before.time_ns ?: memory->time_ns - NS_PER_SEC; /* it came since then */
	if (before.time_ns == memory->time_ns)
		return;

	rate = made * NS_PER_SEC / (double)(memory->time_ns - before.time_ns);
	if (rate < FEW_PER_SECOND || (double)live - before.live > made * KEPT_AT_MOST ||
	    tenant_is_probe(tenant))
		return;

	/* It takes three seconds, and may have begun late in the first, so that one may be slow. */
	memory->churned = true;
	place = scope_of_regions(scope);
	time_share = rate * (double)tenant->registration_ns / NS_PER_SEC;
	if (rate < MANY_PER_SECOND / (finding_is_open(&place) ? 2.0 : 1.0) &&
	    time_share < TIME_SHARE)
		return;
	if (!before.churned && !finding_is_open(&place))
		return;

	finding = finding_raise(&place);
	finding->role = ROLE_CULPRIT;
	finding->confidence = CONFIDENCE_HIGH;
	blame(finding, SIDE_VICTIMS, tenant);
	finding_summary(finding, "%s keeps registering and releasing memory",
			blame(finding, SIDE_SUSPECTS, tenant) ? "{suspects}" : "a program");
	finding_evidence(finding, "registrations: %s, while only %u regions are live",
			 per_second(rate).text, live);
	if (time_share)
		finding_evidence(finding, "registering takes %.0f%% of one thread's time",
				 time_share * 100);
	finding_ruled_out(finding, "a start-up or a leak, which would keep the regions");
	finding_advice(finding,
		       "reuse buffers, and see that the registration cache is on and large "
		       "enough (UCX_RCACHE_MAX_REGIONS, UCX_RCACHE_MAX_SIZE)");
}

const struct rule registration_churn_rule = { .cause = CAUSE_REGISTRATION_CHURN,
					      .explains = CAUSE_BIT(NIC_CACHE_PRESSURE),
					      .examine_tenant = examine };
