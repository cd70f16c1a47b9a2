// SPDX-License-Identifier: GPL-2.0
/* Requests get no answer at all: a dead peer, a black hole, or an MTU that is too small. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "diagnose/blame.h"
#include "diagnose/retries.h"
#include "diagnose/symptoms.h"
#include "model/verbs.h"

/* With NCCL's settings a queue pair times out only once in 4.3 s. */
#define TIMEOUT_TICKS 12
#define TIMEOUTS_STALLED 2
#define TIMEOUTS_BUSY 3
#define STALLED_PACKETS 10
#define RETRIED_PACKETS_MAX 20000 /* retries are a window for each timeout, never a stream */

static const struct sign failure_signs[] = {
	{ COUNTER_RETRIES_EXCEEDED, "requests given up after every retry" },
	{ COUNTER_UNRESPONSIVE_PEERS, "peers that stopped answering" },
	{},
};

static const struct sign timeout_signs[] = {
	{ COUNTER_ACK_TIMEOUTS, "acknowledgement timeouts" },
	{},
};

/* Datagrams and unreliable connections are never answered. */
static bool expects_answers(const struct scope *scope)
{
	bool reliable = false;

	for (struct resource *qp = resource_from(scope->device, RDMASCOPE_KIND_QP, 0); qp;
	     qp = resource_next(qp)) {
		if (!resource_carries_traffic(&qp->facts))
			continue;
		if (qp->facts.qp.type != IB_UVERBS_QPT_RC)
			return false;
		reliable = true;
	}
	return reliable;
}

/* For drivers that do not count timeouts. */
static bool is_unanswered(const struct scope *scope, const struct symptoms *symptoms)
{
	return !scope->port->counters[COUNTER_ACK_TIMEOUTS].present && symptoms->rx.packets == 0 &&
	       symptoms->tx.packets > 0 && symptoms->tx.packets < RETRIED_PACKETS_MAX &&
	       expects_answers(scope);
}

/* On a path that only loses some packets, timeouts come with gaps or duplicates. */
static bool keeps_timing_out(const struct scope *scope, const struct symptoms *symptoms,
			     const struct retries *retries, bool stalled)
{
	uint64_t *history = RULE_MEMORY(scope, uint64_t);
	uint64_t timeouts = port_gain(scope->port, COUNTER_ACK_TIMEOUTS) +
			    (retries->stop_a_job ? retries->count : 0);
	bool lossy = symptoms->losing || port_rate(scope->port, COUNTER_DUPLICATE_REQUESTS) > 0;
	int ticks;

	history_push(history, timeouts && (stalled || !lossy));
	ticks = history_count(*history, TIMEOUT_TICKS);
	if (!(*history & 1))
		return false;
	if (stalled)
		return timeouts >= TIMEOUTS_STALLED || ticks >= TIMEOUTS_STALLED;
	return ticks >= TIMEOUTS_BUSY || (*history & 2 && timeouts >= TIMEOUTS_STALLED);
}

static void examine(const struct scope *scope)
{
	const struct symptoms *symptoms = symptoms_of(scope);
	const struct retries *retries = retries_of(scope);
	bool port_stalled = symptoms->rx.packets < STALLED_PACKETS;
	bool stalled = port_stalled || retries->stop_a_job;
	bool failed = signs_gain(scope->port, failure_signs);
	bool timing_out = keeps_timing_out(scope, symptoms, retries, stalled);
	struct finding *finding;

	if (!failed && !timing_out && !is_unanswered(scope, symptoms))
		return;

	finding = finding_raise(scope);
	finding->at_once = failed || timing_out;
	finding->role = ROLE_VICTIM;
	finding->severity = failed || stalled ? SEVERITY_CRITICAL : SEVERITY_DEGRADED;
	finding->confidence =
		failed || (timing_out && port_stalled) ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
	finding->alternatives = failed || stalled ? 0 : CAUSE_BIT(PACKET_LOSS);
	finding->explains = stalled ? CAUSE_BIT(PACKET_LOSS) : 0;
	finding_summary(finding, "a peer does not answer%s",
			failed ? ", and connections to it have failed" : "");
	note_signs(finding, scope->port, failure_signs);
	note_signs(finding, scope->port, timeout_signs);
	note_retries(finding, retries);
	if (!isnan(symptoms->tx.packets + symptoms->rx.packets))
		finding_evidence(finding, "packets sent: %s, received: %s",
				 per_second(symptoms->tx.packets).text,
				 per_second(symptoms->rx.packets).text);
	note_cable(finding, scope->port);
	finding_not_seen(finding, "which peer it is, and whether it or the path is at fault");
	finding_advice(finding, "keep this node; check the peers in rdmascope qps, the route to "
				"them and its MTU");

	/* While others get their answers, there is no telling whose peer it is. */
	if (port_stalled || symptoms->users == 1)
		name_port_victims(finding, scope);
	for_each_user(user, scope)
		if (retries->stop_a_job && retries_stop(retries, &user))
			blame(finding, SIDE_VICTIMS, user.tenant);
}

const struct rule peer_unreachable_rule = {
	.cause = CAUSE_PEER_UNREACHABLE,
	.clear_ticks = 10,
	.examine_port = examine,
};
