// SPDX-License-Identifier: GPL-2.0
/* The GPUs' part of /metrics. A scrape never has a GPU's driver asked, which could fail a reset. */
#include "export/metrics.h"
#include "model/verbs.h"

struct gpu_row {
	const struct gpu *gpu;
	uint8_t number;
	struct labels labels;
	size_t group;
};

static void put_identity(struct metric *metric, const struct gpu_row *row)
{
	const struct model *model = metric->sheet->model;
	const struct pci_function *function = gpu_function(model, row->gpu);
	const struct gpu_reading *latest = &row->gpu->latest;
	CLEANUP(labels_free)
	struct labels labels =
		labels_with(&row->labels, "uuid", gpu_uuid(model, row->number) ?: "");

	label_add(&labels, "name", *latest->name || !function ? latest->name : function->name);
	if (latest->index >= 0)
		label_add_number(&labels, "index", latest->index);
	put_count(metric, row->group, &labels, 1);
}

static void put_support(struct metric *metric, const struct gpu_row *row)
{
	static const enum rdmascope_memory ways[] = { RDMASCOPE_MEMORY_DMABUF,
						      RDMASCOPE_MEMORY_PEER };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		enum support support =
			gpu_capability(metric->sheet->model, row->gpu, ways[i]).support;

		if (support != SUPPORT_UNKNOWN)
			put_labelled(metric, row->group, &row->labels, "memory",
				     memory_name(ways[i]), support == SUPPORT_YES);
	}
}

static void put_bar1_size(struct metric *metric, const struct gpu_row *row)
{
	uint64_t size = gpu_bar1_total(metric->sheet->model, row->gpu);

	if (size)
		put_count(metric, row->group, &row->labels, size);
}

static void put_bar1_used(struct metric *metric, const struct gpu_row *row)
{
	if (row->gpu->latest.bar1_total && gpu_reading_is_fresh(metric->sheet->model, row->gpu))
		put_count(metric, row->group, &row->labels, row->gpu->latest.bar1_used);
}

static void put_registered(struct metric *metric, const struct gpu_row *row)
{
	if (model_has_module(metric->sheet->model))
		put_count(metric, row->group, &row->labels, row->gpu->registered_bytes);
}

void put_gpu_metrics(struct sheet *sheet)
{
	/* clang-format off */
	struct {
		void (*put)(struct metric *metric, const struct gpu_row *row);
		struct metric metric;
	} parts[] = {
		{ put_identity, GAUGE(sheet, "gpu_info", "Which GPU it is.") },
		{ put_support, GAUGE(sheet, "gpu_gpudirect_supported",
				     "Whether its memory can be registered in this way.") },
		{ put_bar1_size, GAUGE(sheet, "gpu_bar1_size_bytes",
				       "Size of the window through which a NIC reaches its memory.") },
		{ put_bar1_used, GAUGE(sheet, "gpu_bar1_used_bytes", "The part of BAR1 in use.") },
		{ put_registered, GAUGE(sheet, "gpu_registered_bytes",
					"Its memory in regions and buffers, on all NICs.") },
	};
	/* clang-format on */
	const struct model *model = sheet->model;
	struct gpu_row rows[GPUS_MAX];
	size_t count = 0;

	for (uint8_t number = 0; number < GPUS_MAX; number++) {
		const struct gpu *gpu = model->gpus.all[number];

		if (gpu && (gpu->registered_bytes || gpu_is_present(model, gpu)))
			rows[count++] = (struct gpu_row){
				gpu, number,
				labels_with(NULL, "gpu", gpu_name(model, number) ?: "unidentified"),
				sheet_group(sheet, TIER_GPUS)
			};
	}

	for (size_t part = 0; part < ARRAY_SIZE(parts); part++)
		for (size_t i = 0; i < count; i++)
			parts[part].put(&parts[part].metric, &rows[i]);
	while (count)
		labels_free(&rows[--count].labels);
}
