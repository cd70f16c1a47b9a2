// SPDX-License-Identifier: GPL-2.0
/* A sentence and a next step for each root. Metrics carry no text, so the evidence stays on the node. */
#include "cli/fleet.h"

static const char *const faults[CAUSE_COUNT] = {
	[CAUSE_INCAST] = "several nodes send more to one port than its link can carry",
	[CAUSE_QOS_MISCONFIGURED] = "congestion control or QoS is set up wrongly",
	[CAUSE_SLOW_RECEIVER] = "the host is a slow receiver, and holds its senders back",
	[CAUSE_PAUSE_STORM] = "the adapter pauses the switch without end",
	[CAUSE_BAD_LINK] = "the link is down, slow or damages packets",
	[CAUSE_RECEIVER_NOT_READY] = "a program posts receives too late, so its senders must wait",
	[CAUSE_BANDWIDTH_HOG] = "one job takes a port from the others on its node",
	[CAUSE_ATOMIC_CONTENTION] = "incoming atomics have reached what the adapter can serialise",
	[CAUSE_ATOMIC_INTERFERENCE] = "writes slow another job's atomics",
	[CAUSE_LOOPBACK] = "local traffic loops through the adapter",
	[CAUSE_NIC_CACHE_PRESSURE] = "queue pairs or regions may have outgrown the adapter's cache",
	[CAUSE_REGISTRATION_CHURN] = "memory is registered and released over and over",
	[CAUSE_PINNED_MEMORY] = "pinned memory leaks or is at its limit",
	[CAUSE_GPUDIRECT_UNAVAILABLE] = "GPU memory does not reach the adapter directly",
	[CAUSE_PCIE_PATH] = "the PCIe path limits the adapter",
	[CAUSE_ACCESS_FAULT] = "a request was refused for its key, range or permission",
};

static const char *const fabric_faults[CAUSE_COUNT] = {
	[CAUSE_INCAST] = "senders are throttled though no receiver's link is full, so a link "
			 "between switches is full or degraded",
	[CAUSE_CONGESTION_SPREADING] = "ports are held back, and no node that reports causes it",
	[CAUSE_UNFAIR_SHARE] = "some of a job's senders get a fraction of what its others do, "
			       "through routing or arbitration",
	[CAUSE_QOS_MISCONFIGURED] = "QoS went wrong on several nodes at once, so a switch or a "
				    "shared setting has changed",
	[CAUSE_PAUSE_STORM] = "ports are paused without end, and no node that reports sends the "
			      "pauses",
	[CAUSE_PACKET_LOSS] = "packets are lost, and no fault of a node that reports explains it",
	[CAUSE_PEER_UNREACHABLE] =
		"peers do not answer, and no fault of a node that reports explains it",
	[CAUSE_BAD_LINK] = "several nodes' links failed at once, so their switch is at fault",
};

const char *root_summary(const struct root *root)
{
	if (root->blame == BLAME_MISSING)
		return root->confidence == CONFIDENCE_LOW ?
			       "no node that reports is at fault, and the cause may be on one that "
			       "is missing" :
			       "those that suffer have one peer in common, and it does not report";
	if (root->blame == BLAME_FABRIC)
		return fabric_faults[root->cause];
	if (root->blame == BLAME_JOB && root->cause == CAUSE_SLOW_RECEIVER)
		return "most of a job's nodes became slow receivers at once, which points to the job";
	return faults[root->cause];
}

const char *root_advice(const struct root *root)
{
	if (root->blame == BLAME_MISSING)
		return "look at what is unseen, and then at the path to it; keep the nodes that suffer";
	if (root->cause == CAUSE_UNFAIR_SHARE)
		return "use more queue pairs for each connection, adaptive routing or congestion "
		       "control; keep every node";
	if (root->cause == CAUSE_INCAST && root->blame != BLAME_FABRIC)
		return "cut the fan-in or stagger the transfers; keep every node";
	if (root->blame == BLAME_FABRIC && root->near.count)
		return "look at the switch ports that face the ports named as near; keep every node";
	if (root->blame == BLAME_FABRIC)
		return "look at the switches on the paths that those who suffer share; keep every "
		       "node that reports";
	if (!root->sources.count)
		return "run rdmascope why on the peers; their driver may not count this fault";
	return "run rdmascope why there, for the evidence and the remedy";
}
