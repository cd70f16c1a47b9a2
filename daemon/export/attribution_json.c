// SPDX-License-Identifier: GPL-2.0
#include "export/attribution_json.h"

#include <string.h>

#define PEERS_SHOWN 16 /* unless one job is asked for */

static void add_figures(struct figure *sums, const struct model *model,
			const struct account *account)
{
	for (size_t id = 0; account->traffic && id < TRAFFIC_COUNT; id++) {
		struct figure figure = counter_figure(&account->traffic[id], model->now_ns);

		figure_add(&sums[id], &figure);
	}
}

static json_object *add_row(json_object *rows, const char *job, const struct figure *figures)
{
	json_object *row = must(json_object_new_object()), *counters;

	json_put_text(row, "job", job);
	counters = json_put_object(row, "counters");
	for (size_t id = 0; id < TRAFFIC_COUNT; id++)
		json_put_figure(counters, id, &figures[id]);
	json_object_array_add(rows, row);
	return row;
}

static void add_account(json_object *rows, const struct model *model, const struct account *account)
{
	struct figure figures[TRAFFIC_COUNT] = {};
	json_object *row;

	add_figures(figures, model, account);
	row = add_row(rows, account->tenant->job->name, figures);
	json_put_bool(row, "holds", account->resources);
	json_put_number(row, "qps", account->qps);
	json_put_text(row, "source", traffic_source_name(account->source));
}

/* The jobs that have left the device may have been forgotten, so they are what is missing. */
static void add_finished(json_object *rows, const struct ledger *ledger, const struct figure *shown)
{
	struct figure figures[TRAFFIC_COUNT] = {};
	bool any = false;

	for (size_t id = 0; id < TRAFFIC_COUNT; id++) {
		figures[id].total = excess(ledger->paid[id], shown[id].total);
		figures[id].present = figures[id].total;
		figures[id].has_rate = true;
		any |= figures[id].present;
	}
	if (any)
		add_row(rows, "finished", figures);
}

void put_device_jobs(json_object *rows, const struct query *query, const struct device *device)
{
	struct figure all[TRAFFIC_COUNT] = {}, hidden[TRAFFIC_COUNT] = {};
	const struct ledger *ledger = &device->ledger;
	const struct account *account;
	bool hides = false;

	LIST_FOREACH(account, &ledger->accounts, in_ledger) {
		add_figures(all, query->model, account);
		if (account == ledger->remainder || viewer_sees(&query->viewer, account->tenant)) {
			add_account(rows, query->model, account);
		} else {
			add_figures(hidden, query->model, account);
			hides = true;
		}
	}
	if (hides)
		add_row(rows, "others", hidden);
	if (!device_counts_packets(query->model, device))
		add_finished(rows, ledger, all);
}

void put_candidates(json_object *rows, const struct query *query)
{
	const struct account *account;

	for_each_device(device, query->model) {
		if (!device->ledger.remainder)
			continue;

		LIST_FOREACH(account, &device->ledger.accounts, in_ledger) {
			json_object *row;

			if (!account->resources || !viewer_sees(&query->viewer, account->tenant))
				continue;
			row = must(json_object_new_object());
			json_put_text(row, "device", device->identity.name);
			json_put_text(row, "job", account->tenant->job->name);
			json_put_number(row, "qps", account->qps);
			json_object_array_add(rows, row);
		}
	}
}

void put_sources(json_object *row, const struct job_summary *summary)
{
	json_object *sources = json_put_array(row, "sources");

	json_put_text(row, "source", traffic_source_name(summary->source));
	for (unsigned int rest = summary->sources; rest; rest &= rest - 1)
		json_object_array_add(sources, json_text(traffic_source_name(__builtin_ctz(rest))));
}

static void add_peer(json_object *peers, const struct peer *peer)
{
	json_object *row = must(json_object_new_object());

	put_remote_port(row, peer->lid, peer->gid);
	json_put_number(row, "qps", peer->qps);
	json_object_array_add(peers, row);
}

void put_peers(json_object *row, const struct query *query, const struct job *job)
{
	json_object *peers = query->viewer.sees_all ? json_put_array(row, "peers") : NULL;
	size_t count = 0, room = query->job ? PEERS_MAX : PEERS_SHOWN;
	const struct tenant *tenant;
	bool truncated = false;
	struct peer *peer;

	SLIST_FOREACH(tenant, &job->tenants, sibling) {
		if (!viewer_sees(&query->viewer, tenant))
			continue;
		count += tenant->peers.count;
		truncated |= tenant->peers.truncated;
		RB_FOREACH(peer, peer_tree, TREE(peer_tree, &tenant->peers.tree)) {
			if (!peers || json_object_array_length(peers) == room)
				break;
			add_peer(peers, peer);
		}
	}

	/* Only the module sees a QP's address. */
	json_put(row, "peer_count",
		 count || model_has_module(query->model) ? must(json_object_new_uint64(count)) :
							   NULL);
	if (truncated)
		json_put_bool(row, "more_peers", true);
}
