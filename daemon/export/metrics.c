// SPDX-License-Identifier: GPL-2.0
/* /metrics: its parameters, its parts, and the series about the node as a whole. */
#include "export/metrics.h"

#include <string.h>

#define SERIES_DEFAULT 2000
#define SERIES_MIN 200

/* Prometheus adds these to every scrape: up, and the four scrape_*. */
#define SCRAPERS_OWN 5

static void put_hook_metrics(struct sheet *sheet)
{
	const struct module_record *module = &sheet->model->module;
	uint64_t failed = 0, missed = 0;

	for (size_t i = 0; i < module->hook_count; i++) {
		failed += module->hooks[i].state == RDMASCOPE_HOOK_STATE_FAILED;
		missed += module->hooks[i].missed;
	}
	put_single(GAUGE(sheet, "hooks_failed", "Hooks of the module that could not be armed."),
		   failed, 0);
	put_single(COUNTER(sheet, "hook_calls_missed", "Calls that passed a hook unseen."), missed,
		   0);
	put_single(COUNTER(sheet, "untracked",
			   "Resources and packets for which the module's table had no room."),
		   module->untracked, 0);
}

static void put_node_metrics(struct sheet *sheet)
{
	const struct model *model = sheet->model;
	struct metric build = GAUGE(sheet, "build_info", "The daemon's version.");

	put_labelled(&build, ALWAYS, NULL, "version", RDMASCOPE_VERSION, 1);
	put_single(GAUGE(sheet, "module_in_use", "Whether the kernel module is loaded and usable."),
		   model_has_module(model), 0);
	put_single(COUNTER(sheet, "events_lost", "Events from the module that did not arrive."),
		   model->events_lost, 0);
	put_single(COUNTER(sheet, "samples_lost", "Samples from the module that did not arrive."),
		   model->samples_lost, 0);
	if (model_has_module(model))
		put_hook_metrics(sheet);
}

static void put_omissions(struct sheet *sheet)
{
	struct metric omitted =
		GAUGE(sheet, "series_omitted", "Series left out to bound the size of a scrape.");

	for (size_t tier = TIER_NODE + 1; tier < TIER_COUNT; tier++)
		put_labelled(&omitted, ALWAYS, NULL, "kind", tier_name(tier), sheet->omitted[tier]);
}

static void put_metrics(struct sheet *sheet)
{
	CLEANUP(port_rows_free) struct port_rows ports = port_rows_of(sheet->model);

	put_node_metrics(sheet);
	put_cost_metrics(sheet);
	put_finding_metrics(sheet);
	put_port_metrics(sheet, &ports);
	put_peer_metrics(sheet, &ports);
	put_latency_metrics(sheet, &ports);
	put_job_metrics(sheet);
	put_gpu_metrics(sheet);
	put_omissions(sheet);
}

static enum progress produce_metrics(struct query *query, struct printbuf *out)
{
	/* These stand in for another exporter's series, so none of them may be missing. */
	if (query->compat)
		sheet_write(query, out, SIZE_MAX, put_node_exporter_metrics);
	else
		sheet_write(query, out, (query->series ?: SERIES_DEFAULT) - SCRAPERS_OWN,
			    put_metrics);
	return VIEW_DONE;
}

static char *check_parameters(const struct query *query)
{
	if (query->compat && strcmp(query->compat, COMPAT_NODE_EXPORTER) != 0)
		return format("compat must be " COMPAT_NODE_EXPORTER ", not '%s'", query->compat);
	if (query->series && query->series < SERIES_MIN)
		return format("series must be at least %d", SERIES_MIN);
	return NULL;
}

const struct view metrics_view = {
	"/metrics",
	"text/plain; version=0.0.4; charset=utf-8",
	PARAMETER_SCRAPE,
	produce_metrics,
	.check = check_parameters,
};
