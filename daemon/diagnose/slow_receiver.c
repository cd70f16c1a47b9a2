// SPDX-License-Identifier: GPL-2.0
/* The host takes data more slowly than the link brings it, and pushes back into the fabric. */
#include <string.h>

#include "diagnose/symptoms.h"

#define PAUSE_WITH_STALL 0.03

static const struct sign drop_signs[] = {
	{ COUNTER_PCIE_OVERFLOWS, "packets that PCIe could not take" },
	{ COUNTER_ETH_RX_DISCARDS, "frames dropped at the port" },
	{},
};

/* Without pauses, as on InfiniBand, the waiting shows on the switch and only the stall here. */
static bool stall_holds_back(const struct scope *scope, const struct symptoms *symptoms)
{
	const struct direction *rx = &symptoms->rx;

	return symptoms->pcie_stalled &&
	       (rx->pause_share >= PAUSE_WITH_STALL || signs_rate(scope->port, drop_signs) > 0 ||
		(isnan(rx->pause_share) && rx->bytes > 0 && rx->utilisation < NEAR_LINE_RATE));
}

/* A slot may be slower than its card's ports by design, and then stalls whenever they are busy. */
static bool slot_is_full(const struct scope *scope)
{
	const struct device *own = scope->device;
	double capacity = pcie_capacity(own->pcie.speed, own->pcie.width), received = 0;
	size_t card_length = strcspn(own->identity.function, ".");

	for_each_device(device, scope->model) {
		if (device != own &&
		    (!card_length || device->gone_ns ||
		     strncmp(device->identity.function, own->identity.function, card_length) != 0))
			continue;
		for (size_t i = 0; i < device->port_count; i++)
			received += fmax(port_rate(&device->ports[i], COUNTER_RX_BYTES), 0);
	}
	return capacity && received >= capacity * SLOT_FULL;
}

static void examine(const struct scope *scope)
{
	const struct symptoms *symptoms = symptoms_of(scope);
	bool stalled = stall_holds_back(scope, symptoms);
	struct finding *finding;

	if (!stalled && !(symptoms->rx.blocked && symptoms->rx.bytes != 0))
		return;

	finding = finding_raise(scope);
	finding->role = ROLE_CULPRIT;
	finding->node_fault = stalled && !slot_is_full(scope);
	finding->confidence = stalled ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
	finding->alternatives = stalled ? 0 : CAUSE_BIT(NIC_CACHE_PRESSURE);
	finding_summary(finding, "this host is a slow receiver, and holds its senders back");
	note_blocking(finding, scope, false);
	note_pcie(finding, symptoms);
	if (stalled && !finding->node_fault)
		finding_evidence(finding, "the card receives as much as its PCIe link can carry");
	note_throughput(finding, scope, false);
	note_signs(finding, scope->port, drop_signs);
	note_cable(finding, scope->port);
	if (port_rate(scope->port, COUNTER_OUT_OF_BUFFER) == 0)
		finding_ruled_out(finding, "missing receives (0)");
	if (!stalled)
		finding_not_seen(finding,
				 "whether the host or a job is at fault, so it does not drain");
	finding_not_seen(finding, "memory bandwidth, and processes that use no RDMA");
	finding_advice(finding, "look for a memory hog, the NUMA binding and the IOMMU mode; "
				"rdmascope topo shows the PCIe path");
	name_port_victims(finding, scope);
}

const struct rule slow_receiver_rule = {
	.cause = CAUSE_SLOW_RECEIVER,
	.explains = CAUSE_BIT(INCAST) | CAUSE_BIT(PACKET_LOSS),
	.examine_port = examine,
};
