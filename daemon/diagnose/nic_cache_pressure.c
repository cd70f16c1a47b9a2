// SPDX-License-Identifier: GPL-2.0
/*
 * So many QPs or regions are in use that the adapter's caches miss. No driver counts that, so this
 * is a hypothesis: the message rate sagged as they multiplied, and nothing else explains it.
 */
#include "diagnose/blame.h"

#define MANY_QPS 1000
#define MANY_REGIONS 1000

#define GROWTH 2
#define SAG_TO 0.75
#define RECOVER_TO 0.9
#define STOPPED 0.05
#define STEADY 0.2
#define LEAST_PACKETS_PER_S 1000
#define BUSY_LINK 0.8
#define PCIE_STALL_PERCENT 10

/* A sag that begins later than this after the last growth has another cause. */
#define AFTERMATH_NS (10 * NS_PER_SEC)

/* A rate that falls further as the objects go on growing is more than one coincidence. */
#define STEP_TO 0.95
#define STEP_LAG_NS (3 * NS_PER_SEC / 2)
#define STEPS 2

struct memory {
	double load;
	uint64_t grew_ns;
	unsigned int growths, falls; /* in seconds since the calm; falls only right after growth */

	/* Before the growth. */
	double calm_load, calm_packets, calm_bytes;
	unsigned int calm_users;
};

/* 1 is where the caches may begin to overflow. */
static double load_of(double qps, double regions)
{
	return fmax(qps / MANY_QPS, regions / MANY_REGIONS);
}

/* Cache misses make an adapter send pauses too. */
static bool has_other_cause(const struct scope *scope)
{
	return other_open_causes(scope) & ~CAUSE_BIT(SLOW_RECEIVER);
}

static bool sags(const struct scope *scope, const struct memory *memory)
{
	const struct activity *port = &usage_of(scope)->port;
	double kept = port->packets.now / memory->calm_packets;

	return memory->load >= 1 && memory->load >= memory->calm_load * GROWTH &&
	       memory->calm_packets >= LEAST_PACKETS_PER_S &&
	       kept <= (finding_is_open(scope) ? RECOVER_TO : SAG_TO) && kept >= STOPPED &&
	       !(port->bytes >= memory->calm_bytes && port->bytes > 0) &&
	       !(port_utilisation(scope->port) >= BUSY_LINK) &&
	       ledger_user_count(scope->device) >= memory->calm_users;
}

/* False if the objects are known to be idle, and so cost nothing. */
static bool line_up(const struct scope *scope, const struct memory *memory, struct lineup *holders)
{
	bool in_step = memory->growths >= STEPS && memory->falls >= STEPS;
	unsigned int unknown = 0;
	bool all_idle = true, any = false;

	for_each_user(user, scope)
		unknown += user.account->resources && isnan(user.activity->packets.now);

	for_each_user(user, scope) {
		double packets = user.activity->packets.now;
		double load = load_of(user.account->qps,
				      (double)holding_region_count(scope->device, user.tenant));
		bool is_direct;

		if (load < 1)
			continue;
		any = true;
		if (packets < 1)
			continue;

		/* If only its traffic is unknown, then what is unattributed is its own. */
		all_idle = false;
		is_direct =
			!isnan(packets) || unknown == 1 || (in_step && load > memory->calm_load);
		lineup_add(holders, user.tenant, is_direct ? GROUNDS_DIRECT : GROUNDS_COINCIDENCE,
			   load);
	}
	return !any || !all_idle;
}

static void examine(const struct scope *scope)
{
	struct memory *memory = RULE_MEMORY(scope, struct memory);
	const struct activity *port = &usage_of(scope)->port;
	const uint32_t *counts = scope->device->resources.count;
	double qps = fmax(counts[RDMASCOPE_KIND_QP], port_rate(scope->port, COUNTER_ACTIVE_QPS));
	double regions =
		fmax(counts[RDMASCOPE_KIND_MR], port_rate(scope->port, COUNTER_ACTIVE_MRS));
	double load = load_of(qps, regions);
	struct lineup holders = {};
	struct finding *finding;

	if (load > memory->load + 0.01 && memory->calm_packets) {
		memory->grew_ns = scope->model->now_ns;
		memory->growths++;
	}
	memory->falls += scope->model->now_ns < memory->grew_ns + STEP_LAG_NS &&
			 port->packets.now < port->packets.recent[1] * STEP_TO;
	memory->load = load;

	if (!sags(scope, memory)) {
		if (scope->model->now_ns > memory->grew_ns + AFTERMATH_NS) {
			memory->growths = memory->falls = 0;
			memory->calm_load = load;
			memory->calm_packets =
				trend_is_steady(&port->packets, STEADY) ? port->packets.now : 0;
			memory->calm_bytes = port->bytes;
			memory->calm_users = ledger_user_count(scope->device);
		}
		return;
	}
	if (has_other_cause(scope) || !line_up(scope, memory, &holders))
		return;

	finding = finding_raise(scope);
	finding->role = ROLE_CULPRIT;
	if (!(port_rate(scope->port, COUNTER_PCIE_WRITE_STALL) >= PCIE_STALL_PERCENT))
		finding->explains = CAUSE_BIT(SLOW_RECEIVER);
	finding_summary(finding, "the QPs and regions of %s may have outgrown the adapter's caches",
			blame_leader(finding, &holders) ? "{suspects}" : "this port's jobs");
	finding_evidence(finding,
			 "packets fell from %s to %s as they grew to %.0f QPs and %.0f regions",
			 per_second(memory->calm_packets).text, per_second(port->packets.now).text,
			 qps, regions);
	finding_ruled_out(finding, "a full link, a job's end, and the causes that have counters");
	finding_not_seen(finding, "cache misses, which no driver counts");
	finding_advice(finding,
		       "use fewer QPs (DC, shared connections), and fewer regions on huge pages");
}

const struct rule nic_cache_pressure_rule = { .cause = CAUSE_NIC_CACHE_PRESSURE,
					      .open_ticks = 5,
					      .examine_port = examine };
