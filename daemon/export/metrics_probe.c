// SPDX-License-Identifier: GPL-2.0
/* The probe's part of /metrics. It adds nothing while the probe is off. */
#include "export/metrics.h"

/* A bucket for each doubling from a microsecond to a second. They end where the model's do. */
#define FIRST_BOUND_NS (UINT64_C(1) << 10)
#define LAST_BOUND_NS (UINT64_C(1) << 30)

struct probe_row {
	const struct probe *probe;
	struct labels labels;
	size_t state_group, latency_group;
};

static void put_histogram(struct metric *metric, size_t group, const struct labels *labels,
			  const struct probe_series *series)
{
	const struct histogram *total = &series->total;
	CLEANUP(labels_free) struct labels last = labels_with(labels, "le", "+Inf");
	uint64_t below = 0;
	size_t bucket = 0;

	for (uint64_t bound_ns = FIRST_BOUND_NS; bound_ns <= LAST_BOUND_NS; bound_ns *= 2) {
		CLEANUP(freep) char *bound = format("%.10g", (double)bound_ns / NS_PER_SEC);
		CLEANUP(labels_free) struct labels bounded = labels_with(labels, "le", bound);

		while (histogram_bucket_start(bucket) < bound_ns)
			below += total->buckets[bucket++];
		put_part(metric, "_bucket", group, &bounded, below, 0);
	}
	put_part(metric, "_bucket", group, &last, total->count, 0);
	put_part(metric, "_sum", group, labels, total->sum_ns, NANO);
	put_part(metric, "_count", group, labels, total->count, 0);
}

static void put_baseline(struct metric *metric, size_t group, const struct labels *labels,
			 const struct probe_series *series)
{
	const struct histogram *baseline = probe_baseline(series);

	if (baseline)
		put_decimal(metric, group, labels, histogram_percentile(baseline, 0.5), NANO);
}

static void put_operations(struct metric metric, const struct probe_row *rows, size_t count,
			   void (*put)(struct metric *metric, size_t group,
				       const struct labels *labels,
				       const struct probe_series *series))
{
	for (const struct probe_row *row = rows; row < rows + count; row++) {
		for (size_t i = 0; i < PROBE_OPERATIONS; i++) {
			CLEANUP(labels_free)
			struct labels labels =
				labels_with(&row->labels, "operation", probe_operation_name(i));

			if (row->probe->series[i].total.count)
				put(&metric, row->latency_group, &labels, &row->probe->series[i]);
		}
	}
}

void put_latency_metrics(struct sheet *sheet, const struct port_rows *ports)
{
	struct metric running =
		GAUGE(sheet, "probe_running", "Whether the probe's latest visit succeeded.");
	struct metric failures =
		COUNTER(sheet, "probe_failures", "Visits of the probe that failed.");
	CLEANUP(freep) struct probe_row *rows = NULL;
	size_t count = 0;

	for_each_port_row(port, ports) {
		for (size_t path = 0; path < PROBE_PATHS; path++) {
			const struct probe *probe = port->port->probes[path];

			if (probe && probe->state != PROBE_OFF)
				*APPEND(rows, count) =
					(struct probe_row){ probe,
							    labels_with(&port->labels, "path",
									probe_path_name(path)),
							    sheet_group(sheet, TIER_PROBES) };
		}
	}
	/* Whether each probe runs matters more than any one's latencies. */
	for (size_t i = 0; i < count; i++)
		rows[i].latency_group = sheet_group(sheet, TIER_PROBES);

	for (size_t i = 0; i < count; i++)
		put_count(&running, rows[i].state_group, &rows[i].labels,
			  rows[i].probe->state == PROBE_RUNNING);
	for (size_t i = 0; i < count; i++)
		put_count(&failures, rows[i].state_group, &rows[i].labels, rows[i].probe->failures);
	put_operations(METRIC(sheet, "histogram", "rdmascope_probe_latency_seconds",
			      "Time from posting one of the probe's operations to its completion."),
		       rows, count, put_histogram);
	put_operations(GAUGE(sheet, "probe_baseline_seconds",
			     "The median of that time while the port was quiet."),
		       rows, count, put_baseline);

	while (count)
		labels_free(&rows[--count].labels);
}
