// SPDX-License-Identifier: GPL-2.0
/*
 * To a sender an incast, a collision of routes and a weak link between switches look alike.
 * The other nodes tell them apart: only an incast fills a receiver's link, and only an
 * unfair share leaves the job's other senders at their full rate.
 */
#include "cli/fleet.h"

#define FAN_IN_MIN 2
#define UNEQUAL 1.8 /* between the fastest and the slowest of equal senders */
#define SENDING 0.05
#define SHARERS_MAX 8
#define FRACTION_TOLERANCE 0.12

/* Held back, and for all that its node knows by its own traffic. */
static bool may_contribute(const struct report *report)
{
	return !report->root && report->role != ROLE_VICTIM &&
	       (report->cause == CAUSE_INCAST || report->cause == CAUSE_CONGESTION_SPREADING);
}

/* Its suspect, or else the port's only job. */
static struct fleet_job *job_of(const struct report *report)
{
	enum side side = report->jobs[SIDE_SUSPECTS].count ? SIDE_SUSPECTS : SIDE_VICTIMS;

	return report->jobs[side].count == 1 ? report->jobs[side].items[0] : NULL;
}

static struct report *receivers_report(const struct site *site)
{
	for_each_item(report, site->reports)
		if (report->cause == CAUSE_INCAST && report->role == ROLE_VICTIM && !report->root)
			return report;
	return NULL;
}

/* Each group's tally becomes its senders whose destinations are not all known. */
static void count_senders(struct fleet *fleet)
{
	for_each_item(report, fleet->reports) {
		if (!may_contribute(report))
			continue;
		if (!site_knows_all_peers(report->site))
			node_group(report->site->node)->tally++;
		else
			for_each_item(peer, report->site->peers)
				peer->senders++;
	}
}

/* An InfiniBand receiver sees no marks, and shows only a full link. */
static bool is_hot(const struct site *site)
{
	const struct report *report = receivers_report(site);

	if (report && report->confidence == CONFIDENCE_HIGH)
		return true;
	if (!site->node->reports || !(site->rx >= NEAR_LINE_RATE))
		return false;

	/* A member of a collective that runs at line rate sends as much as it receives. */
	return report || (site->tx < site->rx / 2 &&
			  site->senders + node_group(site->node)->tally >= FAN_IN_MIN);
}

static bool sends_to(const struct report *report, const struct root *root)
{
	for_each_item(peer, report->site->peers)
		if (peer->node->member_of == root)
			return true;
	return !site_knows_all_peers(report->site) &&
	       node_group(report->site->node)->group_of == root;
}

/* Without congestion control each switch halves the share of those further away (Gran et al.). */
static bool is_parking_lot(const struct root *root)
{
	double slowest = NAN, fastest = NAN;

	for_each_item(source, root->sources) {
		if (source->role == ROLE_VICTIM)
			continue;
		if (source->role == ROLE_CULPRIT || !job_of(source) || root->jobs.count != 1)
			return false;
		slowest = fmin(slowest, source->site->tx);
		fastest = fmax(fastest, source->site->tx);
	}
	return fastest >= UNEQUAL * slowest;
}

static void add_senders(struct fleet *fleet, struct root *root)
{
	bool receiver_agrees = root->sources.count;
	size_t senders = 0;

	for_each_item(report, fleet->reports) {
		if (!may_contribute(report) || !sends_to(report, root))
			continue;
		root_add_source(root, report);
		senders++;
		for_each_item(job, report->jobs[SIDE_SUSPECTS])
			PUSH_NEW(root->jobs, job);
		if (job_of(report) && job_is_named(job_of(report)))
			PUSH_NEW(root->jobs, job_of(report));
	}
	if (!root->jobs.count)
		root->blame = BLAME_UNKNOWN;
	if (senders < FAN_IN_MIN || !receiver_agrees)
		root->confidence = MIN(root->confidence, CONFIDENCE_MEDIUM);
}

void find_incasts(struct fleet *fleet)
{
	size_t first = fleet->roots.count;

	count_senders(fleet);
	for_each_item(node, fleet->nodes) {
		for_each_item(site, node->sites) {
			struct node *group = node_group(node);
			struct root *root = NULL;

			if (!is_hot(site))
				continue;
			for (size_t i = first; i < fleet->roots.count; i++)
				if (group->group_of == fleet->roots.items[i])
					root = fleet->roots.items[i];
			root = root ?: root_new(fleet, CAUSE_INCAST, BLAME_JOB);
			node->member_of = group->group_of = root;
			PUSH(root->near, site);
			if (receivers_report(site))
				root_add_source(root, receivers_report(site));
		}
	}

	for (size_t i = first; i < fleet->roots.count; i++)
		add_senders(fleet, fleet->roots.items[i]);
	for (size_t i = first; i < fleet->roots.count; i++) {
		struct root *root = fleet->roots.items[i];

		if (root->sources.count)
			root_claim_victims(fleet, root);
		if (is_parking_lot(root)) {
			root->cause = CAUSE_UNFAIR_SHARE;
			root->blame = BLAME_FABRIC;
			root->jobs.count = 0;
		}
	}
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The median of what its nodes' untroubled ports send, or NAN. */
static double usual_tx(struct fleet_job *job)
{
	CLEANUP(freep) double *shares = NULL;
	size_t count = 0;

	if (job->usual_tx != 0)
		return job->usual_tx;
	for_each_item(node, job->nodes)
		for_each_item(site, node->sites)
			if (!site->reports.count && site->tx >= SENDING)
				*APPEND(shares, count) = site->tx;
	if (count)
		qsort(shares, count, sizeof(*shares), by_value);
	return job->usual_tx = count ? shares[count / 2] : NAN;
}

static bool has_unfair_share(const struct report *report)
{
	double tx = report->site->tx, sharers = round(1 / tx);

	if (!report->root && report->cause == CAUSE_UNFAIR_SHARE)
		return true;
	return may_contribute(report) && job_of(report) && sharers >= 2 && sharers <= SHARERS_MAX &&
	       fabs(tx * sharers - 1) <= FRACTION_TOLERANCE &&
	       usual_tx(job_of(report)) >= UNEQUAL * tx * (1 - FRACTION_TOLERANCE);
}

void find_unfair_shares(struct fleet *fleet)
{
	struct root *root = NULL;

	for_each_item(report, fleet->reports) {
		if (!has_unfair_share(report))
			continue;
		root = root ?: root_new(fleet, CAUSE_UNFAIR_SHARE, BLAME_FABRIC);
		root->confidence = CONFIDENCE_MEDIUM;
		report->root = root;
		node_group(report->site->node)->group_of = root;
	}

	/* Their receivers see the marks of the same link. */
	for_each_item(report, fleet->reports)
		if (root && report == receivers_report(report->site) &&
		    node_group(report->site->node)->group_of == root)
			report->root = root;
}
