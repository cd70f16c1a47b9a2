// SPDX-License-Identifier: GPL-2.0
/* This port's own link is down, flaps, has lost speed or damages packets. */
#include "diagnose/symptoms.h"

#define FLAP_WINDOW_NS (600 * NS_PER_SEC)
#define FLAP_DROPS 3
#define BOUNCE_WINDOW_NS (30 * NS_PER_SEC)
#define BOUNCE_DROPS 2
#define TRAINING_NS (3 * NS_PER_SEC) /* a link that is coming up makes errors */

/* A healthy link has an error now and then, and a lone burst may be someone at the rack. */
#define ERROR_TICKS 30
#define ERROR_DECAY 0.97
#define ERRORS_MIN 5
#define UNCOUNTED_TICKS 10

/* A drop may show in any of these, and at different times. */
enum witness {
	WITNESS_STATE,
	WITNESS_PORT,
	WITNESS_ETHERNET,
	WITNESSES
};

struct link {
	uint64_t added_ns;
	uint64_t best_bps;
	uint64_t down_ns; /* when it was last seen down */
	bool has_been_up, was_up;

	uint64_t drops[WITNESSES];
	uint64_t first_drop_ns, last_drop_ns;

	uint64_t error_history;
	double errors;
};

static uint64_t count_drops(struct link *link, const struct port *port, uint64_t now_ns)
{
	const uint64_t seen[WITNESSES] = { link->was_up && port_is_down(port),
					   port_gain(port, COUNTER_LINK_DOWNED),
					   port_gain(port, COUNTER_ETH_LINK_DOWNED) };
	uint64_t before = 0, drops = 0;

	for (size_t i = 0; i < WITNESSES; i++) {
		if (now_ns > link->last_drop_ns + FLAP_WINDOW_NS)
			link->drops[i] = 0;
		before = MAX(before, link->drops[i]);
		link->drops[i] += seen[i];
		drops = MAX(drops, link->drops[i]);
	}
	if (drops > before)
		link->last_drop_ns = now_ns;
	if (!before)
		link->first_drop_ns = now_ns;
	return drops;
}

/* InfiniBand's counter of damaged packets fills in minutes, and they then show only as gaps. */
static bool errs_uncounted(const struct link *link, const struct scope *scope)
{
	return scope->port->counters[COUNTER_RX_ERRORS].saturated && link->errors >= ERRORS_MIN &&
	       history_count(link->error_history, UNCOUNTED_TICKS) && symptoms_of(scope)->losing;
}

static bool keeps_erring(struct link *link, const struct scope *scope, uint64_t now_ns)
{
	uint64_t errors = signs_gain(scope->port, link_error_signs(scope->port));

	errors += errs_uncounted(link, scope);
	if (link->down_ns && now_ns < link->down_ns + TRAINING_NS)
		errors = 0;
	link->errors = link->errors * ERROR_DECAY + (double)MIN(errors, ERRORS_MIN - 1);
	history_push(&link->error_history, errors);
	return errors && link->errors >= ERRORS_MIN &&
	       history_count(link->error_history, ERROR_TICKS) > 1;
}

/* NULL for a port that has never been up, which is a spare and no fault. */
static struct link *link_of(const struct scope *scope)
{
	struct link *link = RULE_MEMORY(scope, struct link);

	if (link->added_ns != scope->device->added_ns)
		*link = (struct link){ .added_ns = scope->device->added_ns };
	if (port_is_down(scope->port))
		link->down_ns = scope->model->now_ns;
	else if (!link->has_been_up && *scope->port->state.state)
		*link = (struct link){ link->added_ns, .down_ns = link->down_ns,
				       .has_been_up = true, .was_up = true };
	return link->has_been_up ? link : NULL;
}

static void examine(const struct scope *scope)
{
	const struct port *port = scope->port;
	uint64_t now_ns = scope->model->now_ns, rate_bps = port->state.rate_bps, drops;
	struct link *link = link_of(scope);
	bool down = port_is_down(port), flapping, erring, slow;
	struct finding *finding;

	/* A VF goes down whenever its tenant leaves, and the cable is its physical function's. */
	if (!link || scope->device->identity.is_virtual)
		return;
	drops = count_drops(link, port, now_ns);
	flapping = drops >= FLAP_DROPS ||
		   (drops >= BOUNCE_DROPS && now_ns < link->last_drop_ns + BOUNCE_WINDOW_NS);
	erring = keeps_erring(link, scope, now_ns);
	link->was_up = !down;
	link->best_bps = down ? link->best_bps : MAX(link->best_bps, rate_bps);
	slow = !down && rate_bps && rate_bps < link->best_bps;
	if (!down && !flapping && !erring && !slow)
		return;

	finding = finding_raise(scope);
	finding->role = ROLE_CULPRIT;
	finding->confidence = CONFIDENCE_HIGH;
	finding->severity = down || flapping ? SEVERITY_CRITICAL : SEVERITY_DEGRADED;
	finding->at_once = flapping || erring;
	finding->node_fault = down || erring || slow || drops >= FLAP_DROPS;
	if (flapping) {
		finding->since_ns = link->first_drop_ns;
		finding_summary(finding, "the link has dropped %ju times", (uintmax_t)drops);
	} else {
		finding_summary(finding, "the link %s",
				down   ? "is down" :
				erring ? "damages packets" :
					 "has lost speed");
	}

	if (drops)
		finding_evidence(
			finding, "drops: %ju, the last %.0f s ago; now %s", (uintmax_t)drops,
			(double)(now_ns - link->last_drop_ns) / NS_PER_SEC, port_state_name(port));
	else if (down)
		finding_evidence(finding, "the port is %s, and was ACTIVE", port_state_name(port));
	if (slow)
		finding_evidence(finding, "running at %s, and ran at %s",
				 bit_rate((double)rate_bps / 8).text,
				 bit_rate((double)link->best_bps / 8).text);
	note_signs(finding, port, link_error_signs(port));
	if (errs_uncounted(link, scope)) {
		note_signs(finding, port, gap_signs);
		finding_not_seen(finding, "damaged packets, since rx_errors has filled up");
	}
	finding_not_seen(finding, "the switch's end of the link, and the optics");
	finding_advice(finding, "%sclean, reseat or replace the cable",
		       down ? "unless the port was shut on purpose, " : "");
	name_port_victims(finding, scope);

	/* A link that has been quiet since it last dropped must not hide what happens now. */
	if (!down && !erring && now_ns > link->last_drop_ns + BOUNCE_WINDOW_NS) {
		finding->explains = 0;
		finding->severity = SEVERITY_DEGRADED;
		finding->confidence = slow ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
	}
}

const struct rule bad_link_rule = {
	.cause = CAUSE_BAD_LINK,
	.explains = CAUSE_BIT(PACKET_LOSS) | CAUSE_BIT(PEER_UNREACHABLE),
	.clear_ticks = 10,
	.examine_port = examine,
};
