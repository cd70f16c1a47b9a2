// SPDX-License-Identifier: GPL-2.0
#include "model/model.h"
#include "model/verbs.h"

/* A survey walks every QP, so a device with many is surveyed less often. */
#define SURVEY_QPS_PER_SECOND 2000

static uint64_t mix(uint64_t digest, uint64_t value)
{
	return digest * 1000003 + value;
}

static uint64_t digest_of(const struct device *device, const struct port *port)
{
	const struct port_state *state = &port->state;
	uint64_t digest = state->lid;
	const struct account *account;

	for (const struct gid *gid = state->gids; gid < state->gids + state->gid_count; gid++) {
		uint64_t halves[2];

		memcpy(halves, gid, sizeof(halves));
		digest = mix(mix(digest, halves[0]), halves[1]);
	}
	LIST_FOREACH(account, &device->ledger.accounts, in_ledger)
		if (account->qps && !tenant_is_probe(account->tenant))
			digest = mix(digest, account->tenant->peers.changes);
	return digest;
}

static bool is_local(const struct device *device, const struct port *port,
		     const struct resource_facts *facts)
{
	const struct resource *other;

	if (port->state.lid)
		return facts->qp.remote_lid == port->state.lid;
	if (port->state.gid_count)
		return has_gid(&port->state, facts->qp.remote_gid);

	other = resource_find(device, RDMASCOPE_KIND_QP, facts->qp.remote_qpn);
	return other && other->facts.qp.remote_qpn == facts->number &&
	       !memcmp(other->facts.qp.remote_gid, facts->qp.remote_gid, GID_SIZE);
}

void loops_tick(const struct device *device, struct port *port, uint64_t now_ns)
{
	struct loops *loops = &port->loops;
	uint64_t digest = digest_of(device, port);
	uint64_t qps = device->resources.count[RDMASCOPE_KIND_QP];

	if (digest == loops->surveyed || now_ns < loops->allowed_ns)
		return;

	free(loops->qps);
	*loops = (struct loops){ .by_address = port->state.lid || port->state.gid_count,
				 .are_all = true,
				 .surveyed = digest,
				 .allowed_ns = now_ns + qps * NS_PER_SEC / SURVEY_QPS_PER_SECOND };
	for (struct resource *qp = resource_from(device, RDMASCOPE_KIND_QP, 0); qp;
	     qp = resource_next(qp)) {
		const struct resource_facts *facts = &qp->facts;

		if (facts->qp.port != port->number || facts->qp.state == QP_STATE_ERROR ||
		    !resource_carries_traffic(facts) || tenant_is_probe(qp->tenant))
			continue;
		if (!facts->qp.remote_qpn || !is_local(device, port, facts))
			loops->are_all = false;
		else if (facts->qp.remote_qpn != facts->number)
			*APPEND(loops->qps, loops->count) = facts->number;
	}
}
