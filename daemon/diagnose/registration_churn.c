// SPDX-License-Identifier: GPL-2.0
/* A job registers memory and releases it again, over and over, where it could keep it. */
#include "diagnose/blame.h"
#include "model/verbs.h"

#define MANY_PER_SECOND 50

/*
 * Few are enough if they take this share of a thread's time, or are large. Each page is pinned,
 * mapped and given to the adapter, and the undoing of that is not timed.
 */
#define FEW_PER_SECOND 5
#define TIME_SHARE 0.1
#define BYTES_PER_SECOND (128 << 20)

/* A job that starts, a cache that fills and a leak all keep what they register. */
#define KEPT_AT_MOST 0.25

struct previous {
	uint64_t time_ns, registered;
	uint32_t live;
	bool churned; /* at any pace */
};

/* Since the previous tick. An on-demand region pins nothing, whatever its length. */
static double bytes_registered(const struct scope *scope)
{
	const struct event *event;
	double bytes = 0;

	for_each_new_event(event, scope)
		if (event->type == EVENT_MR_REGISTER && event->tenant == scope->tenant &&
		    event->resource.numbered && !region_is_implicit(&event->resource.mr) &&
		    event->resource.mr.memory != RDMASCOPE_MEMORY_ODP)
			bytes += (double)event->resource.mr.length;
	return bytes;
}

/* By the module's totals, which stay exact when churn makes it lose events. */
static void examine(const struct scope *scope)
{
	const struct tenant *tenant = scope->tenant;
	struct previous *memory = RULE_MEMORY(scope, struct previous), before = *memory;
	uint32_t live = tenant->live[RDMASCOPE_KIND_MR];
	double made = (double)(tenant->registered.total - before.registered);
	double kept = fmax((double)live - before.live, 0), bytes = 0;
	double seconds, rate, time_share, slack;
	struct finding *finding;
	struct scope place;

	*memory = (struct previous){ scope->model->now_ns, tenant->registered.total, live };
	before.time_ns = before.time_ns ?: memory->time_ns - NS_PER_SEC; /* it came since then */
	if (before.time_ns == memory->time_ns)
		return;

	seconds = (double)(memory->time_ns - before.time_ns) / NS_PER_SEC;
	rate = made / seconds;
	if ((made - kept) / seconds < FEW_PER_SECOND * (1 - KEPT_AT_MOST) ||
	    tenant_is_probe(tenant))
		return;

	/* It takes three seconds. In the first it may have begun late, or filled a small cache. */
	memory->churned = true;
	if (rate < FEW_PER_SECOND || kept > made * KEPT_AT_MOST)
		return;

	place = scope_of_regions(scope);
	slack = finding_is_open(&place) ? 0.5 : 1;
	time_share = rate * (double)tenant->registration_ns / NS_PER_SEC;
	if (rate < MANY_PER_SECOND * slack && time_share < TIME_SHARE) {
		bytes = bytes_registered(scope) / seconds;
		if (bytes < BYTES_PER_SECOND * slack)
			return;
	}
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
	if (bytes)
		finding_evidence(finding, "they pin %.0f MiB a second", bytes / (1 << 20));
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
