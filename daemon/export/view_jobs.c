// SPDX-License-Identifier: GPL-2.0
/* /v1/jobs: each job's traffic and registrations, as far as the viewer may know them. */
#include <string.h>

#include "export/attribution_json.h"
#include "export/trace.h"
#include "model/verbs.h"

static void put_last_failure(json_object *failure, const struct model *model,
			     const struct job_summary *summary)
{
	const struct resource_facts *refusal = &summary->last_failed->last_refusal;

	json_put_time(failure, "time", summary->failed_ns);
	json_put_error(failure, summary->last_error);

	/* The totals survive a loss of events and a restart, and the evidence does not. */
	if (refusal->error == summary->last_error)
		put_refusal(failure, model, summary->last_failed, refusal);
}

static void put_registrations(json_object *object, const struct model *model,
			      const struct job_summary *summary)
{
	json_object *by_memory;

	json_put_number(object, "total", summary->registered.total);
	if (summary->registered.has_rate)
		json_put_real(object, "rate", summary->registered.rate);
	json_put_text(object, "quality", quality_name(summary->registered.quality));
	json_put_number(object, "live", summary->live[RDMASCOPE_KIND_MR]);
	json_put_number(object, "live_bytes", summary->live_bytes);

	if (!summary->failures_known) {
		json_put(object, "failed", NULL);
		return;
	}
	json_put_number(object, "failed", summary->failed);
	json_put_number(object, "reregistered", summary->reregistered);
	json_put_number(object, "invalidated", summary->invalidated);
	json_put_number(object, "buffers", summary->live[RDMASCOPE_KIND_BUFFER]);
	json_put_number(object, "gpu_bytes", summary->gpu_bytes);
	by_memory = json_put_object(object, "by_memory");
	for (size_t memory = 0; memory < MEMORY_COUNT; memory++)
		json_put_number(by_memory, memory_name(memory), summary->by_memory[memory]);
	if (summary->last_error)
		put_last_failure(json_put_object(object, "last_failure"), model, summary);
}

const char *gpudirect_name(const struct job_summary *summary)
{
	if (summary->gpu_direct)
		return summary->gpu_staging ? "mixed" : "direct";
	return summary->gpu_staging ? "staging" : NULL;
}

static json_object *summary_to_json(const struct model *model, const char *name, const char *cgroup,
				    const struct job_summary *summary)
{
	json_object *row = must(json_object_new_object()), *counters;

	json_put_text(row, "job", name);
	json_put_text(row, "cgroup", cgroup);
	json_put(row, "uid", cgroup ? must(json_object_new_uint64(summary->uid)) : NULL);
	json_put_bool(row, "active", summary->active);
	json_put_number(row, "qps", summary->live[RDMASCOPE_KIND_QP]);

	put_sources(row, summary);
	counters = json_put_object(row, "counters");
	for (size_t id = 0; id < TRAFFIC_COUNT; id++)
		json_put_figure(counters, id, &summary->traffic[id]);
	put_registrations(json_put_object(row, "registrations"), model, summary);
	json_put_text(row, "gpudirect", gpudirect_name(summary));
	return row;
}

/* Everything that the viewer may not see, as one row that names nobody. */
static json_object *others_row(const struct query *query)
{
	struct job_summary summary = {};

	if (query->job && strcmp(query->job, "others") != 0)
		return NULL;

	for_each_job(job, query->model)
		job_summarise(query->model, job, &query->viewer, false, &summary);
	summary.last_error = 0;
	return summary.tenants ? summary_to_json(query->model, "others", NULL, &summary) : NULL;
}

json_object *job_to_json(const struct query *query, const struct job *job)
{
	struct job_summary summary = {};
	json_object *row;

	job_summarise(query->model, job, &query->viewer, true, &summary);
	if (!summary.tenants)
		return NULL;

	row = summary_to_json(query->model, job->name, job->cgroup, &summary);
	json_put_text(row, "pod_namespace", job->pod ? job->pod->namespace : NULL);
	json_put_text(row, "pod_name", job->pod ? job->pod->name : NULL);
	json_put(row, "trace", trace_to_json(query->model, job, &query->viewer));
	put_peers(row, query, job);
	if (!strcmp(job->name, JOB_UNATTRIBUTED))
		put_candidates(json_put_array(row, "holders"), query);
	return row;
}

static json_object *next_job(struct query *query)
{
	if (query->cursor.end)
		return NULL;

	for (struct job *job = job_after(query->model, query->cursor.name ?: ""); job;
	     job = RB_NEXT(job_tree, NULL, job)) {
		json_object *row;

		if (query->job && strcmp(query->job, job->name) != 0)
			continue;
		row = job_to_json(query, job);
		if (!row)
			continue;

		free(query->cursor.name);
		query->cursor.name = must(strdup(job->name));
		return row;
	}

	query->cursor.end = true;
	return query->viewer.sees_all ? NULL : others_row(query);
}

const struct view jobs_view = {
	"/v1/jobs",   JSON_TYPE, PARAMETER_JOB | PARAMETER_LIMIT,
	produce_list, "jobs",	 .next_row = next_job,
};
