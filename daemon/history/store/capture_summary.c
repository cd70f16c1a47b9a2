// SPDX-License-Identifier: GPL-2.0
/* A job's summary: its row of the live view, with its times and its peaks. */
#include "history/store/courier.h"
#include "history/store/job_track.h"

#define PEERS_KEPT 64

json_object *tenant_totals(const struct model *model, const struct tenant *tenant)
{
	const struct query query = { .model = model, .viewer.uid = tenant->uid };
	json_object *row = job_to_json(&query, tenant->job);
	json_object *counters = member(row, "counters");

	json_object_object_del(row, "holders");
	json_object_object_del(json_object_object_get(row, "registrations"), "rate");
	for (size_t id = 0; id < TRAFFIC_COUNT; id++) {
		json_object *counter = member(counters, counter_info[id].name);
		json_object *total = member(counter, "total");

		if (!counter)
			continue;
		json_object_object_del(counter, "rate");
		json_object_set_uint64(total,
				       excess(json_object_get_uint64(total), tenant->prior[id]));
	}
	return row;
}

static void put_tenant_peers(json_object *peers, const struct tenant *tenant)
{
	struct peer *peer;

	RB_FOREACH(peer, peer_tree, TREE(peer_tree, &tenant->peers.tree)) {
		json_object *row;

		if (json_object_array_length(peers) == PEERS_KEPT)
			break;
		row = must(json_object_new_object());
		put_remote_port(row, peer->lid, peer->gid);
		json_object_array_add(peers, row);
	}
}

static void put_peaks(json_object *row, const double *peaks)
{
	json_object *counters = json_object_object_get(row, "counters");
	json_object *registrations = json_object_object_get(row, "registrations");

	for (size_t id = 0; id < TRAFFIC_COUNT; id++) {
		json_object *counter = json_object_object_get(counters, counter_info[id].name);

		if (counter)
			json_put_real(counter, "peak", peaks[id]);
	}
	json_put_real(registrations, "peak", peaks[JOB_COLUMN(NAME_REGISTRATIONS)]);
	json_put_real(registrations, "peak_live", peaks[JOB_COLUMN(NAME_LIVE_REGIONS)]);
	json_put_real(registrations, "peak_live_bytes", peaks[JOB_COLUMN(NAME_LIVE_BYTES)]);
	if (json_object_object_get(registrations, "gpu_bytes"))
		json_put_real(registrations, "peak_gpu_bytes", peaks[JOB_COLUMN(NAME_GPU_BYTES)]);
	json_put_real(row, "peak_qps", peaks[JOB_COLUMN(NAME_QPS)]);
}

/* Each time under a new id, since rows are dropped in that order and a long job's must not go first. */
void summary_post(struct job_track *track, const struct model *model, const struct tenant *tenant)
{
	json_object *row = tenant_totals(model, tenant);
	const struct item fields = {
		.table = TABLE_JOBS,
		.id = courier_next_id(),
		.replaces = track->row,
		.first_ms = track->first_ms,
		.last_ms = track->last_ms,
		.name = track->name,
		.uid = track->uid,
	};

	put_tenant_peers(json_put_array(row, "peers"), tenant);
	put_peaks(row, track->peaks);
	json_put_number(row, "start_ms", track->start_ms);
	json_put_number(row, "end_ms", track->end_ms);
	json_put_number(row, "duration_ms", (track->end_ns - track->start_ns) / NS_PER_MS);
	if (track->base)
		json_put(row, "base", json_object_get(track->base));

	if (courier_post_row(&fields, row))
		track->row = fields.id;
	track->unsaved = false;
	track->saved_active = track->active;
	track->saved_ns = now_ns();
}
