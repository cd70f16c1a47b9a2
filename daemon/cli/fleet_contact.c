// SPDX-License-Identifier: GPL-2.0
/* Whether a fault can account for another node's finding: by its kind, its reach and its time. */
#include <string.h>

#include "cli/fleet.h"

/* A fault that did no harm for this long is seldom why harm begins now. */
#define OLD_S 120

/* But with so few peers, being connected to it says more than the time does. */
#define FEW_PEERS 2

/* A fault that was there when its daemon started is found within this time. */
#define DISCOVERY_S 15

#define BACK_PRESSURE \
	(CAUSE_BIT(INCAST) | CAUSE_BIT(CONGESTION_SPREADING) | CAUSE_BIT(UNFAIR_SHARE))
#define LOSS (CAUSE_BIT(PACKET_LOSS) | CAUSE_BIT(PEER_UNREACHABLE))

/* What other nodes report, when this is the fault. */
static const struct {
	uint32_t at_peers;
	uint32_t if_it_drops; /* at its peers too, if it sees loss itself */
	uint32_t anywhere;    /* pauses and credits hold up ports that never talk to it */
} effects[CAUSE_COUNT] = {
	[CAUSE_PAUSE_STORM] = { .anywhere = BACK_PRESSURE | LOSS | CAUSE_BIT(PAUSE_STORM) },
	[CAUSE_SLOW_RECEIVER] = { BACK_PRESSURE, LOSS, CAUSE_BIT(CONGESTION_SPREADING) },
	[CAUSE_PCIE_PATH] = { BACK_PRESSURE, LOSS },
	[CAUSE_NIC_CACHE_PRESSURE] = { BACK_PRESSURE },
	[CAUSE_QOS_MISCONFIGURED] = { BACK_PRESSURE, LOSS, CAUSE_BIT(CONGESTION_SPREADING) },
	[CAUSE_INCAST] = { BACK_PRESSURE, CAUSE_BIT(PACKET_LOSS), CAUSE_BIT(CONGESTION_SPREADING) },
	[CAUSE_BAD_LINK] = { LOSS },
	[CAUSE_RECEIVER_NOT_READY] = { CAUSE_BIT(RECEIVER_NOT_READY) },
	[CAUSE_ACCESS_FAULT] = { CAUSE_BIT(ACCESS_FAULT) | CAUSE_BIT(PEER_UNREACHABLE) },
};

enum closeness {
	APART,
	SAME_FABRIC,
	SAME_GROUP, /* by a job, or by a chain of peers, where the peers are not all known */
	CONNECTED
};

int site_compare(const struct site *a, const struct site *b)
{
	if (a->node != b->node)
		return strverscmp(a->node->name, b->node->name);
	return strverscmp(a->device, b->device) ?: strverscmp(a->port, b->port);
}

struct node *node_group(struct node *node)
{
	while (node->leader) {
		node->leader = node->leader->leader ?: node->leader;
		node = node->leader;
	}
	return node;
}

void nodes_join(struct node *a, struct node *b)
{
	a = node_group(a);
	b = node_group(b);
	if (a != b)
		a->leader = b;
}

/* Unlike "kernel" and "unattributed", which every node has. */
bool job_is_named(const struct fleet_job *job)
{
	return strchr(job->name, ':');
}

/* A job that uses DEVX has no visible QP, so a list of only the kernel's peers proves nothing. */
bool site_lists_all_peers(const struct site *site)
{
	if (!site->lists_peers || site->has_more_peers || !site->peers.count)
		return false;
	for_each_item(report, site->reports)
		for_each_item(job, report->jobs[SIDE_VICTIMS])
			if (job_is_named(job) && !site->has_job_peers)
				return false;
	return true;
}

/* A stranger may be any node, under an address that its daemon cannot see. */
bool site_knows_all_peers(const struct site *site)
{
	return site_lists_all_peers(site) && !site->has_strangers;
}

/* A link that was down before the daemon started is never reported, so that onset is true. */
bool may_be_older(const struct report *report)
{
	return report->since < report->site->node->started + DISCOVERY_S &&
	       !(report->cause == CAUSE_BAD_LINK && report->severity == SEVERITY_CRITICAL);
}

struct root *root_new(struct fleet *fleet, enum cause cause, enum blame blame)
{
	struct root *root = NEW(struct root);

	*root = (struct root){ cause, blame };
	return PUSH(fleet->roots, root);
}

void root_add_source(struct root *root, struct report *report)
{
	report->root = root;
	report->closeness = IS_SOURCE;
	root->confidence = MAX(root->confidence, report->confidence);
	PUSH(root->sources, report);
}

double root_since(const struct root *root)
{
	double since = NAN;

	for_each_item(report, root->sources)
		since = fmin(since, report->since);
	if (!root->sources.count)
		for_each_item(report, root->victims)
			since = fmin(since, report->since);
	return since;
}

/* What a root's sources have in common. */
struct reach {
	const struct root *root;
	uint32_t at_peers, anywhere;
	const char *link_layer;
	bool knows_all_peers;
	double since;
	bool may_be_older; /* a daemon was restarted, and lost the true onset */
};

static void mark_site(struct reach *reach, struct site *site)
{
	site->node->member_of = reach->root;
	node_group(site->node)->group_of = reach->root;
	for_each_item(peer, site->peers)
		peer->node->peer_of = reach->root;
	reach->link_layer = site->link_layer;
}

static struct reach reach_of(const struct root *root)
{
	struct reach reach = { root,
			       effects[root->cause].at_peers | effects[root->cause].anywhere,
			       effects[root->cause].anywhere,
			       "",
			       true,
			       root_since(root) };

	for_each_item(site, root->near)
		mark_site(&reach, site);
	for_each_item(source, root->sources) {
		mark_site(&reach, source->site);
		reach.knows_all_peers &= site_knows_all_peers(source->site);
		if (source->consequences & CAUSE_BIT(PACKET_LOSS))
			reach.at_peers |= effects[root->cause].if_it_drops;
		/* A link that is up at less than its speed is a bottleneck. */
		if (source->cause == CAUSE_BAD_LINK && source->site->rx >= NEAR_LINE_RATE)
			reach.at_peers |= BACK_PRESSURE;
		reach.may_be_older |= may_be_older(source);
	}
	return reach;
}

static enum closeness closeness_of(const struct reach *reach, const struct report *report)
{
	const struct site *site = report->site;
	const struct root *root = reach->root;

	if (!(reach->at_peers & 1U << report->cause) ||
	    (*site->link_layer && *reach->link_layer && site->link_layer != reach->link_layer))
		return APART;

	/* Nothing that holds senders back can fill a receiver's link. */
	if (report->cause == CAUSE_INCAST && report->role == ROLE_VICTIM &&
	    report->confidence == CONFIDENCE_HIGH)
		return APART;

	if (site->node->peer_of == root)
		return CONNECTED;
	for_each_item(peer, site->peers)
		if (peer->node->member_of == root)
			return CONNECTED;
	if (!reach->knows_all_peers && !site_knows_all_peers(site) &&
	    node_group(site->node)->group_of == root)
		return SAME_GROUP;
	return reach->anywhere & 1U << report->cause ? SAME_FABRIC : APART;
}

static bool began_before(const struct report *report, const struct reach *reach)
{
	return report->since < reach->since - TOGETHER_S && !reach->may_be_older;
}

static bool began_long_after(const struct report *report, const struct reach *reach,
			     enum closeness closeness)
{
	const struct site *site = report->site;

	if (closeness == CONNECTED && site_lists_all_peers(site) && site->peers.count <= FEW_PEERS)
		return false;
	return report->since > reach->since + OLD_S;
}

/* Roots come to this the worst first, and a later one takes a victim only by being closer. */
void root_claim_victims(struct fleet *fleet, struct root *root)
{
	struct reach reach = reach_of(root);
	/* The causes that it has brought about. One that clears and opens again is still its. */
	uint32_t shown = 0;

	if (!reach.at_peers)
		return;
	for_each_item(report, fleet->reports) {
		enum closeness closeness;

		if (report->closeness >= CONNECTED)
			continue;
		closeness = closeness_of(&reach, report);
		if ((int)closeness <= report->closeness || began_before(report, &reach))
			continue;
		if (began_long_after(report, &reach, closeness) && !(shown & 1U << report->cause)) {
			report->older = report->older ?: root;
			continue;
		}
		shown |= 1U << report->cause;
		report->root = root;
		report->closeness = closeness;
	}
}
