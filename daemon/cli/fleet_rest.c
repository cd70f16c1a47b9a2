// SPDX-License-Identifier: GPL-2.0
/*
 * Victims whose culprit is on no node that reports. No node is blamed for them: the
 * fault is in the fabric, or on a node that is missing, and their peers may tell which.
 */
#include "cli/fleet.h"

/* A node may be scraped last a minute before the fault, or hold on for a while after it. */
#define SILENCE_S 90

/* More that fall silent at once have lost their switch or their power. */
#define SILENCED_MAX 2

/* With fewer, a peer in common is only the other end of a connection. */
#define WITNESSES_MIN 2

struct reports {
	struct report **items;
	size_t count;
};

/* The cause that stands for those which one fault brings about together. */
static enum cause family_of(const struct report *report)
{
	switch (report->cause) {
	case CAUSE_INCAST:
	case CAUSE_PAUSE_STORM:
		return CAUSE_CONGESTION_SPREADING;
	case CAUSE_PEER_UNREACHABLE:
		return CAUSE_PACKET_LOSS;
	default:
		return report->cause;
	}
}

static bool is_a_programs_fault(enum cause cause)
{
	return cause == CAUSE_RECEIVER_NOT_READY || cause == CAUSE_ACCESS_FAULT;
}

/* The worst that they report, and of that the most common. */
static enum cause leading_cause(const struct reports *victims)
{
	size_t votes[CAUSE_COUNT] = {};
	enum cause leader = victims->items[0]->cause;

	for_each_item(report, *victims) {
		votes[report->cause] += report->severity == SEVERITY_CRITICAL ? victims->count : 1;
		if (votes[report->cause] > votes[leader])
			leader = report->cause;
	}
	return leader;
}

static struct root *root_of(struct fleet *fleet, const struct reports *victims, enum blame blame)
{
	struct root *root = root_new(fleet, leading_cause(victims), blame);

	root->confidence = CONFIDENCE_MEDIUM;
	for_each_item(report, *victims) {
		report->root = root;
		if (report->older && report->older->blame != BLAME_FABRIC &&
		    report->older->sources.count)
			PUSH_NEW(root->or_else, report->older->sources.items[0]->site);
	}
	return root;
}

static bool talks_to(const struct report *report, const struct node *node)
{
	for_each_item(peer, report->site->peers)
		if (peer->node == node)
			return true;
	return false;
}

/* The only port that all of them talk to, if they list their peers and there is one. */
static struct site *common_peer(const struct reports *victims)
{
	struct site *found = NULL;

	for_each_item(report, *victims)
		if (!site_lists_all_peers(report->site) && victims->count <= WITNESSES_MIN)
			return NULL;

	/* It is a peer of the first, unless it is the first. */
	for (size_t i = 0; i < MIN(victims->count, 2); i++) {
		for_each_item(peer, victims->items[i]->site->peers) {
			size_t witnesses = 0;
			bool is_common = true;

			for_each_item(report, *victims) {
				if (report->site->node == peer->node)
					continue;
				is_common &= site_lists_all_peers(report->site) &&
					     talks_to(report, peer->node);
				witnesses++;
			}
			if (!is_common || (peer->node->reports && witnesses < WITNESSES_MIN &&
					   victims->count > 1))
				continue;
			if (found && found->node != peer->node)
				return NULL;
			found = peer;
		}
	}
	return found;
}

static void explain_by_peer(struct fleet *fleet, const struct reports *victims)
{
	struct site *peer = common_peer(victims);
	enum cause cause = leading_cause(victims);
	struct root *root;

	/* Pauses come from anywhere, so one paused port's peer is no likelier than another node. */
	if (!peer || (victims->count < WITNESSES_MIN &&
		      family_of(victims->items[0]) == CAUSE_CONGESTION_SPREADING))
		return;
	if (!peer->node->reports) {
		root = root_of(fleet, victims, BLAME_MISSING);
		PUSH(root->unseen, peer->node);
	} else if (victims->count >= WITNESSES_MIN || is_a_programs_fault(cause)) {
		root = root_of(fleet, victims,
			       is_a_programs_fault(cause) ? BLAME_UNKNOWN : BLAME_FABRIC);
		PUSH(root->near, peer);
	}
}

/* Marks the victims' peers, and tells whether those are all that they have. */
static bool mark_reach(const struct reports *victims, const struct root *root)
{
	bool all_listed = true;

	for_each_item(report, *victims) {
		all_listed &= site_lists_all_peers(report->site);
		for_each_item(peer, report->site->peers)
			peer->node->peer_of = root;
	}
	return all_listed;
}

static void explain_by_fabric(struct fleet *fleet, const struct reports *victims)
{
	struct root *root = root_of(fleet, victims, BLAME_FABRIC);
	bool peers_only = mark_reach(victims, root) &&
			  family_of(victims->items[0]) != CAUSE_CONGESTION_SPREADING;
	double since = victims->items[0]->since;
	size_t silenced = 0;

	/* Those that fell silent as it began come first. */
	for (int timely = 1; timely >= 0; timely--) {
		for_each_item(node, fleet->nodes)
			if (!node->reports &&
			    (!peers_only || node->peer_of == root || !node->has_address) &&
			    (fabs(node->last_seen - since) <= SILENCE_S) == timely)
				PUSH(root->unseen, node);
		silenced = timely ? root->unseen.count : silenced;
	}

	if (silenced && silenced <= SILENCED_MAX) {
		root->blame = BLAME_MISSING;
		root->unseen.count = silenced;
	} else if (is_a_programs_fault(root->cause)) {
		root->blame = root->unseen.count ? BLAME_MISSING : BLAME_UNKNOWN;
	}
	if (root->unseen.count || root->or_else.count)
		root->confidence = CONFIDENCE_LOW;
}

static bool is_in_group(const struct report *first, const struct report *other)
{
	return node_group(first->site->node) == node_group(other->site->node);
}

static bool is_in_fabric(const struct report *first, const struct report *other)
{
	if (is_a_programs_fault(first->cause))
		return is_in_group(first, other);
	return first->site->link_layer == other->site->link_layer;
}

/* Offers each set of unexplained findings that are of one family, and go together. */
static void explain_sets(struct fleet *fleet,
			 bool (*goes_with)(const struct report *first, const struct report *other),
			 void (*explain)(struct fleet *fleet, const struct reports *victims))
{
	CLEANUP(freep) bool *offered = must(calloc(fleet->reports.count + 1, sizeof(*offered)));

	for (size_t i = 0; i < fleet->reports.count; i++) {
		const struct report *first = fleet->reports.items[i];
		struct reports victims = {};

		if (offered[i] || first->root)
			continue;
		for (size_t j = i; j < fleet->reports.count; j++) {
			struct report *other = fleet->reports.items[j];

			if (!other->root && family_of(other) == family_of(first) &&
			    goes_with(first, other)) {
				offered[j] = true;
				PUSH(victims, other);
			}
		}
		if (victims.count)
			explain(fleet, &victims);
		free(victims.items);
	}
}

void explain_the_rest(struct fleet *fleet)
{
	explain_sets(fleet, is_in_group, explain_by_peer);
	explain_sets(fleet, is_in_fabric, explain_by_fabric);
}
