// SPDX-License-Identifier: GPL-2.0
/* Asks Prometheus for what the nodes' /metrics said, all as of one moment. */
#include <search.h>
#include <string.h>

#include "cli/fields.h"
#include "cli/fleet.h"

/* A node that was seen within this time and is not now is missing, and keeps its addresses. */
#define MEMORY "1h"

/* Imported and federated series get no staleness mark, and linger for five minutes. */
#define FRESH_S 150

/* PromQL has no time of a series' last sample, once that is stale. This finds it within a step. */
#define STEP "15s"
#define TIME_IF_SEEN "((count_over_time(rdmascope_status{$}[" STEP "]) > bool 0) * time())"

#define SEEN "last_over_time(rdmascope_status{$}[" MEMORY "])"
#define PORT "instance, device, port"
#define FINDING PORT ", cause, role"

struct named {
	char *key;
	void *object;
};

struct address {
	LIST(struct site) owners;
	struct site *stranger;
};

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct named *)a)->key, ((const struct named *)b)->key);
}

/* The entry of this malloc'd key, whose object is NULL if it is new. */
static struct named *entry_of(struct fleet *fleet, char *key)
{
	struct named *wanted = NEW(struct named), *found;

	wanted->key = key;
	found = *(struct named **)must(tsearch(wanted, &fleet->index, by_key));
	if (found != wanted) {
		free(key);
		free(wanted);
	}
	return found;
}

/* Safe to print, and the same pointer for the same text. "" if there is no such label. */
static const char *label(struct fleet *fleet, json_object *labels, const char *name)
{
	return entry_of(fleet, printable(json_object_get_string(field(labels, name)) ?: "", false))
		->key;
}

static struct node *node_new(const char *name)
{
	struct node *node = NEW(struct node);

	*node = (struct node){ name, .status = HEALTH_UNKNOWN, .last_seen = NAN, .started = NAN };
	return node;
}

/* No label's text has a tab, so these keys are apart from those. */
static struct node *node_of(struct fleet *fleet, json_object *labels)
{
	const char *name = label(fleet, labels, "instance");
	struct named *entry = entry_of(fleet, format("node\t%s", name));

	return entry->object = entry->object ?: PUSH(fleet->nodes, node_new(name));
}

static struct fleet_job *job_of(struct fleet *fleet, json_object *labels)
{
	const char *name = label(fleet, labels, "rdma_job");
	struct named *entry = entry_of(fleet, format("job\t%s", name));
	struct fleet_job *job = entry->object = entry->object ?: NEW(struct fleet_job);

	job->name = name;
	return job;
}

static struct site *site_at(struct node *node, const char *device, const char *port)
{
	struct site *added;

	for_each_item(site, node->sites)
		if (site->device == device && site->port == port)
			return site;
	added = NEW(struct site);
	*added = (struct site){ node, device, port, "", NAN, NAN };
	return PUSH(node->sites, added);
}

static struct site *site_of(struct fleet *fleet, json_object *labels)
{
	return site_at(node_of(fleet, labels), label(fleet, labels, "device"),
		       label(fleet, labels, "port"));
}

static struct address *address_of(struct fleet *fleet, json_object *labels)
{
	struct named *entry =
		entry_of(fleet, format("address\t%s", label(fleet, labels, "address")));

	return entry->object = entry->object ?: NEW(struct address);
}

/* The value whose name a label has, or @count. */
#define VALUE_OF(labels, key, name_of, count)                                                  \
	({                                                                                     \
		unsigned int value_ = 0;                                                       \
                                                                                               \
		while (value_ < (count) && strcmp(name_of(value_), text_of(labels, key)) != 0) \
			value_++;                                                              \
		value_;                                                                        \
	})

static struct report *report_of(struct fleet *fleet, json_object *labels)
{
	for_each_item(report, site_of(fleet, labels)->reports)
		if (!strcmp(cause_name(report->cause), text_of(labels, "cause")) &&
		    !strcmp(role_name(report->role), text_of(labels, "role")))
			return report;
	return NULL;
}

static void take_last_seen(void *data, json_object *labels, double time)
{
	node_of(data, labels)->last_seen = time;
}

static void take_status(void *data, json_object *labels, double status)
{
	struct fleet *fleet = data;
	struct node *node = node_of(fleet, labels);

	node->reports = node->last_seen > fleet->time - FRESH_S;
	node->status =
		status >= 0 && status < HEALTH_UNKNOWN ? (enum health)status : HEALTH_UNKNOWN;
}

static void take_target(void *data, json_object *labels, double up)
{
	node_of(data, labels)->reports &= up != 0;
}

static void take_start(void *data, json_object *labels, double time)
{
	node_of(data, labels)->started = time;
}

static void take_finding(void *data, json_object *labels, double one)
{
	struct fleet *fleet = data;
	struct report found = {
		site_of(fleet, labels),
		VALUE_OF(labels, "cause", cause_name, CAUSE_COUNT),
		VALUE_OF(labels, "role", role_name, ROLE_CULPRIT),
		VALUE_OF(labels, "severity", severity_name, SEVERITY_CRITICAL),
		VALUE_OF(labels, "confidence", confidence_name, CONFIDENCE_HIGH),
		.drain = !strcmp(text_of(labels, "drain"), "true"),
		.since = fleet->time,
	};
	struct report *report;

	/* A later release's cause still shows in its node's status. */
	if (!found.site->node->reports || found.cause == CAUSE_COUNT || report_of(fleet, labels))
		return;
	report = NEW(struct report);
	*report = found;
	PUSH(found.site->reports, report);
	PUSH(fleet->reports, report);
}

static void take_consequence(void *data, json_object *labels, double one)
{
	enum cause cause = VALUE_OF(labels, "cause", cause_name, CAUSE_COUNT);
	const char *device = label(data, labels, "device");

	for_each_item(site, node_of(data, labels)->sites) {
		for_each_item(report, site->reports) {
			if (site->device != device ||
			    strcmp(cause_name(report->cause), text_of(labels, "consequence_of")) !=
				    0)
				continue;
			report->consequences |= 1U << cause;
			if (!strcmp(text_of(labels, "severity"), severity_name(SEVERITY_CRITICAL)))
				report->severity = SEVERITY_CRITICAL;
		}
	}
}

static void take_since(void *data, json_object *labels, double time)
{
	struct report *report = report_of(data, labels);

	if (report && time > 0)
		report->since = fmin(time, report->since);
}

static void take_job(void *data, json_object *labels, double count)
{
	struct fleet_job *job = job_of(data, labels);
	struct node *node = node_of(data, labels);

	if (!node->reports || !job_is_named(job) || !PUSH_NEW(node->jobs, job))
		return;
	PUSH(job->nodes, node);
	nodes_join(node, job->nodes.items[0]);
}

static void take_party(struct fleet *fleet, json_object *labels, enum side side)
{
	struct report *report = report_of(fleet, labels);

	take_job(fleet, labels, 1);
	if (report)
		PUSH(report->jobs[side], job_of(fleet, labels));
}

static void take_victim(void *data, json_object *labels, double one)
{
	take_party(data, labels, SIDE_VICTIMS);
}

static void take_suspect(void *data, json_object *labels, double one)
{
	take_party(data, labels, SIDE_SUSPECTS);
}

static void take_link_layer(void *data, json_object *labels, double one)
{
	site_of(data, labels)->link_layer = label(data, labels, "link_layer");
}

static void take_tx(void *data, json_object *labels, double share)
{
	site_of(data, labels)->tx = share;
}

static void take_rx(void *data, json_object *labels, double share)
{
	site_of(data, labels)->rx = share;
}

static void take_address(void *data, json_object *labels, double one)
{
	struct site *site = site_of(data, labels);
	struct address *address = address_of(data, labels);

	site->node->has_address = true;
	PUSH(address->owners, site);
}

/* A LID is unique only in its subnet. Rails are cabled alike, and a job's peers run that job. */
static struct site *owner_of(const struct address *address, const struct site *from,
			     const struct fleet_job *job)
{
	struct site *best = NULL;
	int best_score = -1;

	for_each_item(owner, address->owners) {
		int score = 2 * (owner->device == from->device) + HAS(owner->node->jobs, job);

		if (score >= best_score)
			best = score > best_score ? owner : NULL;
		best_score = MAX(score, best_score);
	}
	return best;
}

static void take_peer(void *data, json_object *labels, double qps)
{
	struct fleet *fleet = data;
	struct site *site = site_of(fleet, labels), *peer;
	struct address *address = address_of(fleet, labels);
	const struct fleet_job *job = job_of(fleet, labels);

	if (!address->owners.count && !address->stranger) {
		struct node *stranger = node_new(label(fleet, labels, "address"));

		stranger->is_stranger = true;
		address->stranger = site_at(PUSH(fleet->strangers, stranger), "", "");
	}
	peer = address->stranger ?: owner_of(address, site, job);
	site->has_more_peers |= !peer;
	if (!peer || peer->node == site->node || !site->node->reports)
		return;

	PUSH_NEW(site->peers, peer);
	site->has_job_peers |= job_is_named(job);
	site->has_strangers |= job_is_named(job) && peer->node->is_stranger;

	/* The kernel's peers are file servers, which would make the whole cluster one group. */
	if (job_is_named(job))
		nodes_join(site->node, peer->node);
}

static void take_omitted(void *data, json_object *labels, double count)
{
	struct site *site = site_of(data, labels);

	site->lists_peers = true;
	site->has_more_peers |= count > 0;
}

struct question {
	void (*take)(void *fleet, json_object *labels, double value);
	const char *query; /* each $ stands for the operator's matchers */
};

/* clang-format off */
static const struct question about_nodes[] = {
	{ take_last_seen, "max by (instance) (timestamp(rdmascope_status{$}) or "
		TIME_IF_SEEN " or max_over_time(" TIME_IF_SEEN "[" MEMORY ":" STEP "]))" },
	{ take_status, "max by (instance) (rdmascope_status{$})" },
	/* A target that has never answered is ours if all that answer in its job are. */
	{ take_target, "max by (instance) ((up{$} and on (job, instance) " SEEN ") or "
		"(up{$} == 0 and on (job) " SEEN " unless on (job) "
		"(up{$} == 1 unless on (job, instance) " SEEN ")))" },
};

/* In an order in which each finds what it refers to. */
static const struct question about_findings[] = {
	{ take_finding, "rdmascope_finding{consequence_of=\"\",$}" },
	{ take_consequence, "rdmascope_finding{consequence_of!=\"\",$}" },
	{ take_since, "min by (" FINDING ") (timestamp(rdmascope_finding_duration_seconds{$}) - "
		"rdmascope_finding_duration_seconds{$})" },
	{ take_start, "max by (instance) (process_start_time_seconds{$} and on (job, instance) "
		"rdmascope_finding{$})" },
	{ take_victim, "max by (" FINDING ", rdma_job) (rdmascope_finding_victim{$})" },
	{ take_suspect, "max by (" FINDING ", rdma_job) (rdmascope_finding_suspect{$})" },
	{ take_job, "max by (instance, rdma_job) (rdmascope_job_queue_pairs{$} > 0 or "
		"rdmascope_job_regions{$} > 0)" },
	{ take_link_layer, "max by (" PORT ", link_layer) (rdmascope_port_info{$})" },
	{ take_tx, "max by (" PORT ") (rdmascope_port_tx_utilization_ratio{$})" },
	{ take_rx, "max by (" PORT ") (rdmascope_port_rx_utilization_ratio{$})" },
	{ take_address, "max by (" PORT ", address) (rdmascope_port_address_info{$} or "
		"on (device, address) last_over_time(rdmascope_port_address_info{$}[" MEMORY "]))" },
	{ take_peer, "max by (" PORT ", rdma_job, address) (rdmascope_port_peer_queue_pairs{$})" },
	{ take_omitted, "max by (" PORT ") (rdmascope_port_peers_omitted{$})" },
};
/* clang-format on */

static void ask(struct fleet *fleet, struct prometheus *server, const char *match,
		const struct question *question)
{
	static char *query; /* so that it stays reachable if the query ends the program */
	size_t size;
	FILE *text = must(open_memstream(&query, &size));

	for (const char *next = question->query; *next; next++)
		fprintf(text, "%.*s", *next == '$' ? (int)strlen(match) : 1,
			*next == '$' ? match : next);
	fclose(text);
	prometheus_query(server, query, question->take, fleet);
	fleet->time = server->time;
	free(query);
}

static int by_name(const void *a, const void *b)
{
	return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

/* Prometheus's order changes from one answer to the next, and the verdict must not. */
static int by_onset(const void *first, const void *second)
{
	const struct report *a = *(struct report *const *)first,
			    *b = *(struct report *const *)second;

	if (a->since != b->since)
		return COMPARE(a->since, b->since);
	return site_compare(a->site, b->site) ?: COMPARE(a->cause, b->cause);
}

void fleet_gather(struct fleet *fleet, struct prometheus *server, const char *match)
{
	bool any_finding = false;

	for (size_t i = 0; i < ARRAY_SIZE(about_nodes); i++)
		ask(fleet, server, match, &about_nodes[i]);
	if (!fleet->nodes.count)
		die(EXIT_FAILURE,
		    "%s has no rdmascope_status series%s in the hour up to that time; does it scrape "
		    "rdmascoped's /metrics?",
		    server->shown, *match ? " that --match selects" : "");

	for_each_item(node, fleet->nodes) {
		fleet->reporting += node->reports;
		any_finding |= node->reports &&
			       (node->status == HEALTH_DEGRADED || node->status == HEALTH_CRITICAL);
	}
	for (size_t i = 0; any_finding && i < ARRAY_SIZE(about_findings); i++)
		ask(fleet, server, match, &about_findings[i]);

	fleet->warning = server->warning;
	SORT(fleet->nodes, by_name);
	SORT(fleet->reports, by_onset);
}
