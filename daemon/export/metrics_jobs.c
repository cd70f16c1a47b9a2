// SPDX-License-Identifier: GPL-2.0
/* The jobs' part of /metrics. */
#include <string.h>

#include "export/metrics.h"

/* Every job is a set of series that Prometheus must keep, long after it has ended. */
#define JOBS_EXPORTED 64

struct candidate {
	const struct job *job;
	bool is_suspect, is_active;
	uint64_t weight;
};

struct job_row {
	struct job_summary summary;
	struct labels labels;
	size_t group;
	const struct pod_record *pod;
};

enum {
	REGISTERED = TRAFFIC_COUNT,
	REGIONS,
	BYTES,
	QPS,
	FAILED, /* from here on, only the module can tell */
	GPU_BYTES,
	INVALIDATED,
	STAGING,
	METRIC_COUNT
};

static bool is_suspect(const struct sheet *sheet, const struct job *job)
{
	const struct diagnosis *diagnosis = &sheet->model->diagnosis;

	for (size_t i = 0; i < diagnosis->open_count; i++) {
		const struct parties *suspects =
			&diagnosis->incidents[i]->finding->parties[SIDE_SUSPECTS];

		for (size_t j = 0; j < suspects->count; j++)
			if (!strcmp(suspects->list[j].job, job->name))
				return true;
	}
	return false;
}

/* Active jobs go by their totals and not their rates, so that the choice seldom changes. */
static struct candidate candidate_of(const struct sheet *sheet, const struct job *job,
				     const struct job_summary *summary)
{
	const struct figure *traffic = summary->traffic;

	return (struct candidate){ job, is_suspect(sheet, job), summary->active,
				   !summary->active ? job->active_ns :
						      traffic[COUNTER_TX_BYTES].total +
							      traffic[COUNTER_RX_BYTES].total +
							      summary->live_bytes };
}

static int by_relevance(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->is_suspect != b->is_suspect || a->is_active != b->is_active)
		return COMPARE(b->is_suspect, a->is_suspect) ?: COMPARE(b->is_active, a->is_active);
	return COMPARE(b->weight, a->weight) ?: strcmp(a->job->name, b->job->name);
}

static void put_series(struct metric *metric, size_t id, const struct job_row *row)
{
	const struct job_summary *summary = &row->summary;
	const uint64_t values[METRIC_COUNT] = {
		[REGISTERED] = summary->registered.total,
		[REGIONS] = summary->live[RDMASCOPE_KIND_MR],
		[BYTES] = summary->live_bytes,
		[QPS] = summary->live[RDMASCOPE_KIND_QP],
		[FAILED] = summary->failed,
		[GPU_BYTES] = summary->gpu_bytes,
		[INVALIDATED] = summary->invalidated,
		[STAGING] = summary->gpu_staging,
	};

	if (id < TRAFFIC_COUNT && figure_is_live(&summary->traffic[id]))
		put_count(metric, row->group, &row->labels, summary->traffic[id].total);
	if (id == STAGING ? summary->gpu_staging || summary->gpu_direct :
			    id >= TRAFFIC_COUNT && (id < FAILED || summary->failures_known))
		put_count(metric, row->group, &row->labels, values[id]);
}

static void put_rows(struct sheet *sheet, const struct job_row *rows, size_t count)
{
	/* clang-format off */
	struct metric metrics[METRIC_COUNT] = {
		[REGISTERED] = COUNTER(sheet, "job_registrations", "Regions registered."),
		[REGIONS] = GAUGE(sheet, "job_regions", "Live regions."),
		[BYTES] = GAUGE(sheet, "job_registered_bytes", "Total size of the live regions."),
		[QPS] = GAUGE(sheet, "job_queue_pairs", "Live queue pairs."),
		[FAILED] = COUNTER(sheet, "job_failed_registrations", "Registrations refused."),
		[GPU_BYTES] = GAUGE(sheet, "job_gpu_registered_bytes",
			"GPU memory in regions and buffers."),
		[INVALIDATED] = COUNTER(sheet, "job_invalidations",
			"Times that memory was taken from beneath a registration."),
		[STAGING] = GAUGE(sheet, "job_gpu_staging",
			"Whether some GPU's data reaches a NIC only by way of host memory."),
	};
	/* clang-format on */

	for (size_t id = 0; id < METRIC_COUNT && count; id++) {
		char name[64];

		if (id < TRAFFIC_COUNT) {
			stpcpy(stpcpy(stpcpy(name, "rdmascope_job_"), counter_info[id].name),
			       "_total");
			metrics[id] = METRIC(sheet, "counter", name, counter_info[id].help);
		}
		for (size_t i = 0; i < count; i++)
			put_series(&metrics[id], id, &rows[i]);
	}
}

static void put_pods(struct sheet *sheet, const struct job_row *rows, size_t count)
{
	struct metric info = GAUGE(sheet, "job_pod_info", "The name of the pod that is this job.");

	for (size_t i = 0; i < count; i++) {
		struct labels labels;

		if (!rows[i].pod)
			continue;
		labels = labels_with(&rows[i].labels, "pod_namespace", rows[i].pod->namespace);
		label_add(&labels, "pod_name", rows[i].pod->name);
		put_count(&info, rows[i].group, &labels, 1);
		labels_free(&labels);
	}
}

void put_job_metrics(struct sheet *sheet)
{
	const struct viewer *viewer = &sheet->query->viewer;
	CLEANUP(freep) struct candidate *candidates = NULL;
	CLEANUP(freep) struct job_row *rows = NULL;
	size_t candidate_count = 0, count = 0, shown = 0;
	struct job_summary others = {};

	for_each_job(job, sheet->model) {
		struct job_summary summary = {};

		job_summarise(sheet->model, job, viewer, true, &summary);
		job_summarise(sheet->model, job, viewer, false, &others);
		if (summary.tenants)
			*APPEND(candidates, candidate_count) = candidate_of(sheet, job, &summary);
	}
	if (candidate_count)
		qsort(candidates, candidate_count, sizeof(*candidates), by_relevance);

	if (others.tenants)
		*APPEND(rows, count) =
			(struct job_row){ others, labels_with(NULL, JOB_LABEL, JOB_OTHERS),
					  sheet_group(sheet, TIER_JOBS) };
	for (size_t i = 0; i < MIN(candidate_count, JOBS_EXPORTED); i++) {
		struct job_row *row = APPEND(rows, count);

		job_summarise(sheet->model, candidates[i].job, viewer, true, &row->summary);
		row->labels = labels_with(NULL, JOB_LABEL, candidates[i].job->name);
		row->group = sheet_group(sheet, TIER_JOBS);
		row->pod = candidates[i].job->pod;
		shown += !sheet->groups[row->group].omitted;
	}

	put_rows(sheet, rows, count);
	put_pods(sheet, rows, count);
	put_single(GAUGE(sheet, "jobs_omitted", "Jobs left out to bound the number of series."),
		   candidate_count - shown, 0);
	while (count)
		labels_free(&rows[--count].labels);
}
