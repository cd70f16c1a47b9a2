/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of /metrics. */
#ifndef RDMASCOPE_EXPORT_METRICS_H
#define RDMASCOPE_EXPORT_METRICS_H

#include "export/metrics_sheet.h"

#define COMPAT_NODE_EXPORTER "node_exporter"

/* What stands for the jobs that a viewer may not know. */
#define JOB_OTHERS "others"

/* Prometheus gives the label "job" a meaning of its own. */
#define JOB_LABEL "rdma_job"

struct port_row {
	const struct device *device;
	const struct port *port;
	struct labels labels;
	bool has_finding;
};

/* Every port, the most important first. */
struct port_rows {
	struct port_row *rows;
	size_t count;
};

#define for_each_port_row(row, ports)                                                          \
	for (const struct port_row *row = (ports)->rows; row < (ports)->rows + (ports)->count; \
	     row++)

struct port_rows port_rows_of(const struct model *model);
void port_rows_free(struct port_rows *ports);

bool finding_is_on(const struct finding *finding, const struct device *device,
		   const struct port *port);
bool finding_names(const struct finding *finding, const struct job *job);

void put_finding_metrics(struct sheet *sheet);
void put_port_metrics(struct sheet *sheet, const struct port_rows *ports);
void put_peer_metrics(struct sheet *sheet, const struct port_rows *ports);
void put_latency_metrics(struct sheet *sheet, const struct port_rows *ports);
void put_job_metrics(struct sheet *sheet);
void put_gpu_metrics(struct sheet *sheet);
void put_node_exporter_metrics(struct sheet *sheet);

/* The daemon's own cost. A recording has none. */
void put_cost_metrics(struct sheet *sheet);

#endif
