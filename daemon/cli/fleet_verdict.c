// SPDX-License-Identifier: GPL-2.0
/* Runs the diagnosis, and gives its outcome as JSON. */
#include <string.h>

#include "cli/fleet.h"
#include "export/json.h"

struct jobs {
	struct fleet_job **items;
	size_t count;
};

static void put_unix_time(json_object *object, const char *key, double time)
{
	if (time > 0 && time < (double)UINT32_MAX)
		json_put_time(object, key, (uint64_t)llround(time * 1000) * NS_PER_MS);
	else
		json_put(object, key, NULL);
}

static json_object *add_site(json_object *list, const struct site *site)
{
	json_object *row = must(json_object_new_object());
	uint64_t port;

	json_put_text(row, "node", site->node->name);
	json_put_known_text(row, "device", site->device);
	json_put(row, "port",
		 parse_number(site->port, 0, UINT32_MAX, &port) ?
			 must(json_object_new_uint64(port)) :
			 NULL);
	json_object_array_add(list, row);
	return row;
}

static json_object *add_report(json_object *list, const struct report *report)
{
	json_object *row = add_site(list, report->site);

	json_put_text(row, "cause", cause_name(report->cause));
	json_put_text(row, "role", role_name(report->role));
	return row;
}

static void add_missing(json_object *list, const struct node *node)
{
	json_object *row = must(json_object_new_object());

	json_put_text(row, "node", node->name);
	json_put_bool(row, "scraped", !node->is_stranger);
	put_unix_time(row, "last_seen", node->last_seen);
	json_object_array_add(list, row);
}

static int by_job_name(const void *a, const void *b)
{
	return strverscmp((*(struct fleet_job *const *)a)->name,
			  (*(struct fleet_job *const *)b)->name);
}

static void put_jobs(json_object *list, struct fleet_job **jobs, size_t count)
{
	if (count)
		qsort(jobs, count, sizeof(struct fleet_job *), by_job_name);
	for (size_t i = 0; i < count; i++)
		if (!i || jobs[i] != jobs[i - 1])
			json_object_array_add(list, json_text(jobs[i]->name));
}

/* A job that a victim's own node suspects is a victim too, once the root is known to be elsewhere. */
static void gather_jobs(struct jobs *jobs, const struct root *root, const struct report *report)
{
	for (size_t side = 0; side < SIDES; side++)
		for_each_item(job, report->jobs[side])
			if (!HAS(root->jobs, job))
				PUSH(*jobs, job);
}

static enum severity severity_of(const struct root *root)
{
	enum severity severity = SEVERITY_DEGRADED;

	for_each_item(report, root->sources)
		severity = MAX(severity, report->severity);
	for_each_item(report, root->victims)
		severity = MAX(severity, report->severity);
	return severity;
}

/* A receiver is only where an incast lands, and a switch's ports are only where it shows. */
static bool is_to_blame(const struct root *root, const struct report *source)
{
	return root->blame != BLAME_FABRIC &&
	       !(source->cause == CAUSE_INCAST && source->role == ROLE_VICTIM);
}

static void put_reports(json_object *row, const struct root *root)
{
	json_object *nodes = json_put_array(row, "nodes");
	json_object *victims = json_put_array(row, "victims");
	struct jobs jobs = {};

	for_each_item(source, root->sources) {
		if (is_to_blame(root, source))
			json_put_bool(add_report(nodes, source), "drain",
				      source->drain && root->blame == BLAME_NODE);
		else
			add_report(victims, source);
		gather_jobs(&jobs, root, source);
	}
	for_each_item(victim, root->victims) {
		add_report(victims, victim);
		gather_jobs(&jobs, root, victim);
	}
	put_jobs(json_put_array(row, "victim_jobs"), jobs.items, jobs.count);
	free(jobs.items);
}

static json_object *root_to_json(const struct fleet *fleet, const struct root *root)
{
	static const char *const blames[] = { "node", "job", "fabric", "missing", "unknown" };
	json_object *row = must(json_object_new_object()), *near, *or_else, *unseen;
	double since = root_since(root);

	json_put_text(row, "cause", cause_name(root->cause));
	json_put_text(row, "blame", blames[root->blame]);
	json_put_text(row, "severity", severity_name(severity_of(root)));
	json_put_text(row, "confidence", confidence_name(root->confidence));
	json_put_text(row, "summary", root_summary(root));
	put_unix_time(row, "since", since);
	json_put_number(row, "duration_s", llround(fleet->time - since));
	put_jobs(json_put_array(row, "jobs"), root->jobs.items, root->jobs.count);
	put_reports(row, root);

	near = json_put_array(row, "near");
	for_each_item(site, root->near)
		add_site(near, site);
	or_else = json_put_array(row, "or_else");
	for_each_item(site, root->or_else)
		add_site(or_else, site);
	unseen = json_put_array(row, "unseen");
	for_each_item(node, root->unseen)
		add_missing(unseen, node);
	json_put_text(row, "advice", root_advice(root));
	return row;
}

static int by_harm(const void *first, const void *second)
{
	const struct root *a = *(struct root *const *)first, *b = *(struct root *const *)second;
	size_t harm_a = a->victims.count + a->sources.count;
	size_t harm_b = b->victims.count + b->sources.count;

	if (harm_a != harm_b)
		return COMPARE(harm_b, harm_a);
	return COMPARE(severity_of(b), severity_of(a)) ?: COMPARE(root_since(a), root_since(b));
}

static int by_site(const void *a, const void *b)
{
	return site_compare(*(struct site *const *)a, *(struct site *const *)b);
}

static int by_reports_site(const void *a, const void *b)
{
	return by_site(&(*(struct report *const *)a)->site, &(*(struct report *const *)b)->site);
}

static void diagnose(struct fleet *fleet)
{
	find_culprits(fleet);
	find_incasts(fleet);
	find_unfair_shares(fleet);
	explain_the_rest(fleet);

	for_each_item(report, fleet->reports)
		if (report->closeness != IS_SOURCE)
			PUSH(report->root->victims, report);
	SORT(fleet->roots, by_harm);
	for_each_item(root, fleet->roots) {
		SORT(root->sources, by_reports_site);
		SORT(root->victims, by_reports_site);
		SORT(root->near, by_site);
	}
}

static enum health status_of(const size_t *counts, bool any_missing)
{
	if (counts[HEALTH_CRITICAL] || counts[HEALTH_DEGRADED])
		return counts[HEALTH_CRITICAL] ? HEALTH_CRITICAL : HEALTH_DEGRADED;
	return counts[HEALTH_UNKNOWN] || any_missing ? HEALTH_UNKNOWN : HEALTH_HEALTHY;
}

json_object *fleet_verdict(struct fleet *fleet)
{
	json_object *verdict = must(json_object_new_object()), *nodes, *roots, *missing, *blind;
	size_t counts[HEALTH_UNKNOWN + 1] = {};

	diagnose(fleet);
	for_each_item(node, fleet->nodes)
		counts[node->status] += node->reports;

	/* Our times are the wall clock's already. */
	json_set_clock(1, 1);
	json_put_text(verdict, "status",
		      health_name(status_of(counts, fleet->reporting < fleet->nodes.count ||
							    fleet->warning)));
	put_unix_time(verdict, "time", fleet->time);
	json_put_text(verdict, "warning", fleet->warning);
	nodes = json_put_object(verdict, "nodes");
	json_put_number(nodes, "total", fleet->nodes.count);
	for (size_t status = 0; status < ARRAY_SIZE(counts); status++)
		json_put_number(nodes, health_name(status), counts[status]);
	json_put_number(nodes, "missing", fleet->nodes.count - fleet->reporting);

	roots = json_put_array(verdict, "roots");
	for_each_item(root, fleet->roots)
		if (root->sources.count || root->victims.count)
			json_object_array_add(roots, root_to_json(fleet, root));

	missing = json_put_array(verdict, "missing");
	blind = json_put_array(verdict, "blind");
	for_each_item(node, fleet->nodes) {
		if (!node->reports)
			add_missing(missing, node);
		else if (node->status == HEALTH_UNKNOWN)
			json_object_array_add(blind, json_text(node->name));
	}
	return verdict;
}
