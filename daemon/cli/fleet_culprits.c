// SPDX-License-Identifier: GPL-2.0
/* Faults that a node has found in itself or its jobs, and when several of them are really one. */
#include "cli/fleet.h"

/* So many nodes do not fail in the same seconds by chance. */
#define CROWD 3

/* But damaged cables show only under load, so a large job's start can bring out several. */
#define CROWD_OF_CABLES 8

/* Their cause is always somewhere else. A throttled sender is marked for a slow receiver too. */
#define NEVER_LOCAL                                                                      \
	(CAUSE_BIT(INCAST) | CAUSE_BIT(CONGESTION_SPREADING) | CAUSE_BIT(UNFAIR_SHARE) | \
	 CAUSE_BIT(PACKET_LOSS) | CAUSE_BIT(PEER_UNREACHABLE))

/* These have a culprit at one end and a victim at the other. */
#define TWO_ENDED (CAUSE_BIT(PAUSE_STORM) | CAUSE_BIT(RECEIVER_NOT_READY) | CAUSE_BIT(ACCESS_FAULT))

static bool is_source(const struct report *report)
{
	uint32_t cause = 1U << report->cause;

	return !(cause & NEVER_LOCAL) && !(cause & TWO_ENDED && report->role != ROLE_CULPRIT);
}

static const struct fleet_job *suspect_of(const struct report *report)
{
	return report->jobs[SIDE_SUSPECTS].count ? report->jobs[SIDE_SUSPECTS].items[0] : NULL;
}

static bool is_akin(const struct report *first, const struct report *other)
{
	return !other->root && is_source(other) && other->cause == first->cause &&
	       suspect_of(other) == suspect_of(first);
}

/* A daemon that starts finds old faults all at once. */
static bool began_with(const struct report *first, const struct report *other)
{
	return other->since <= first->since + TOGETHER_S && !may_be_older(other);
}

static size_t nodes_that_began_with(const struct fleet *fleet, const struct report *first)
{
	size_t count = 0;

	for_each_item(report, fleet->reports) {
		struct node *node = report->site->node;

		if (is_akin(first, report) && began_with(first, report) &&
		    node->member_of != first) {
			node->member_of = first;
			count++;
		}
	}
	return count;
}

static size_t crowd_for(const struct fleet *fleet, const struct report *report)
{
	if (report->cause == CAUSE_BAD_LINK && report->severity != SEVERITY_CRITICAL)
		return MAX(CROWD, MIN(CROWD_OF_CABLES, fleet->reporting / 4));
	return CROWD;
}

/* The one job that all these nodes run, if they are at least half of those that it has. */
static struct fleet_job *job_of_crowd(const struct root *root, size_t nodes)
{
	struct fleet_job *found = NULL;

	for_each_item(job, root->sources.items[0]->jobs[SIDE_VICTIMS]) {
		bool everywhere = job_is_named(job) && 2 * nodes >= job->nodes.count;

		for_each_item(source, root->sources)
			everywhere &= HAS(source->jobs[SIDE_VICTIMS], job);
		if (everywhere && found)
			return NULL;
		found = everywhere ? job : found;
	}
	return found;
}

static void blame_crowd(struct root *root, size_t nodes)
{
	struct fleet_job *job =
		root->cause == CAUSE_SLOW_RECEIVER ? job_of_crowd(root, nodes) : NULL;

	if (root->cause == CAUSE_BAD_LINK || root->cause == CAUSE_QOS_MISCONFIGURED) {
		root->blame = BLAME_FABRIC;
		for_each_item(source, root->sources)
			PUSH(root->near, source->site);
	} else if (job) {
		root->blame = BLAME_JOB;
		PUSH(root->jobs, job);
	}
	if (root->blame != BLAME_NODE)
		root->confidence = MIN(root->confidence, CONFIDENCE_MEDIUM);
}

static void add_root(struct fleet *fleet, struct report *first)
{
	bool has_suspect = suspect_of(first);
	size_t nodes = has_suspect ? 0 : nodes_that_began_with(fleet, first);
	bool is_crowd = nodes >= crowd_for(fleet, first);
	struct root *root = root_new(fleet, first->cause,
				     has_suspect		 ? BLAME_JOB :
				     first->role == ROLE_CULPRIT ? BLAME_NODE :
								   BLAME_UNKNOWN);

	for_each_item(report, fleet->reports) {
		if (!is_akin(first, report) ||
		    !(has_suspect || report->site->node == first->site->node ||
		      (is_crowd && began_with(first, report))))
			continue;
		root_add_source(root, report);
		for_each_item(job, report->jobs[SIDE_SUSPECTS])
			PUSH_NEW(root->jobs, job);
	}
	if (is_crowd)
		blame_crowd(root, nodes);
}

/* For a victim that several could explain: a storm stops everything, and a guess comes last. */
static unsigned int strength(const struct root *root)
{
	enum severity severity = SEVERITY_DEGRADED;

	for_each_item(source, root->sources)
		severity = MAX(severity, source->severity);
	return (root->cause == CAUSE_PAUSE_STORM ? 1U << 4 : 0) | severity << 3 | root->confidence;
}

static int by_strength(const void *first, const void *second)
{
	const struct root *a = *(struct root *const *)first, *b = *(struct root *const *)second;

	return COMPARE(strength(b), strength(a)) ?: COMPARE(root_since(b), root_since(a));
}

/* What follows a refused message is out of sequence, so its sender can see that as loss. */
static void fold_loss_into_refusals(struct report *loss)
{
	for_each_item(report, loss->site->reports)
		if (!loss->root && report->cause == CAUSE_RECEIVER_NOT_READY)
			loss->root = report->root;
}

void find_culprits(struct fleet *fleet)
{
	for_each_item(report, fleet->reports)
		if (!report->root && is_source(report))
			add_root(fleet, report);

	SORT(fleet->roots, by_strength);
	for_each_item(root, fleet->roots)
		root_claim_victims(fleet, root);
	for_each_item(report, fleet->reports)
		if (report->cause == CAUSE_PACKET_LOSS)
			fold_loss_into_refusals(report);
}
