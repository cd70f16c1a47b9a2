// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cli/table.h"

#define FRESH_S 15

static const char *gpu_label(json_object *gpu)
{
	return field(gpu, "gpu") ? text_of(gpu, "gpu") : "unidentified";
}

const char *as_capability(json_object *gpudirect)
{
	json_object *dmabuf = field(gpudirect, "dmabuf"), *peer = field(gpudirect, "peer");

	if (flag_of(dmabuf, "supported"))
		return flag_of(peer, "supported") ? "dmabuf, peer" : "dmabuf";
	if (flag_of(peer, "supported"))
		return "peer";
	return field(dmabuf, "supported") && field(peer, "supported") ? "NO" : UNKNOWN;
}

static void show_identities(json_object *gpus)
{
	struct libscols_table *table = TABLE("GPU", ">#", "NAME", "GPUDIRECT", ">BAR1", ">USED",
					     ">REGISTERED", "NEAREST NIC", "NOTE");
	json_object *gpu;

	for_each_row(gpu, gpus) {
		json_object *bar1 = field(gpu, "bar1");

		if (field(gpu, "gpu"))
			ROW(table, text_of(gpu, "gpu"),
			    field(gpu, "index") ? text_of(gpu, "index") : "", text_of(gpu, "name"),
			    as_capability(field(gpu, "gpudirect")),
			    as_bytes(field(bar1, "total_bytes")),
			    as_bytes(field(bar1, "used_bytes")),
			    as_bytes(field(gpu, "registered_bytes")), text_of(gpu, "nearest_nic"),
			    number_of(bar1, "age_s") > FRESH_S ?
				    as_text("USED is %s old: ask again",
					    as_duration(field(bar1, "age_s"), 1)) :
				    "");
	}
	table_print(table);
}

static const char *as_memory(json_object *use)
{
	json_object *kinds = field(use, "memory");

	if (flag_of(use, "staging"))
		return "HOST ONLY";
	if (length_of(kinds) > 1)
		return "dmabuf, peer";
	return length_of(kinds) ? json_object_get_string(json_object_array_get_idx(kinds, 0)) :
				  UNKNOWN;
}

static void add_use(struct libscols_table *table, json_object *gpu, json_object *use)
{
	json_object *registrations = field(use, "registrations");
	json_object *latency = field(registrations, "latency_ns");
	bool partial = !strcmp(text_of(registrations, "quality"), "partial");

	ROW(table, text_of(use, "job"), gpu_label(gpu), text_of(use, "device"), as_memory(use),
	    as_bytes(field(use, "bytes")),
	    flag_of(use, "data_direct") ? "Data Direct" : text_of(field(use, "path"), "text"),
	    as_rate(field(registrations, "rate")), as_duration(field(latency, "p50"), 1e-9),
	    as_duration(field(latency, "p99"), 1e-9),
	    number_of(registrations, "failed") ? text_of(registrations, "failed") : "",
	    number_of(registrations, "invalidations") ? text_of(registrations, "invalidations") :
							"",
	    partial ? "partial" : "");
}

static bool show_uses(json_object *gpus)
{
	struct libscols_table *table =
		TABLE("JOB", "GPU", "NIC", "MEMORY", ">SIZE", "PATH", ">RATE", ">P50", ">P99",
		      ">FAILED", ">INVALIDATED", "NOTE");
	json_object *gpu, *use;

	for_each_row(gpu, gpus)
		for_each_row(use, field(gpu, "jobs"))
			add_use(table, gpu, use);
	putchar('\n');
	return table_print(table);
}

/* Many GPUs and many jobs have the same trouble, which is said once. */
static void remark(json_object *said, const char *sentence)
{
	if (json_object_object_get_ex(said, sentence, NULL))
		return;
	if (!json_object_object_length(said))
		putchar('\n');
	json_object_object_add(said, sentence, NULL);
	print_wrapped("Note:", sentence);
}

static void remark_on_use(json_object *said, json_object *gpu, json_object *use)
{
	json_object *path = field(use, "path"), *warning;

	if (flag_of(use, "staging"))
		remark(said,
		       as_text("%s holds a GPU but registers only host memory, so it stages through the host",
			       text_of(use, "job")));
	if (field(path, "nearest") && !flag_of(path, "nearest"))
		remark(said, as_text("%s uses %s with GPU %s, whose nearest NIC is %s",
				     text_of(use, "job"), text_of(use, "device"), gpu_label(gpu),
				     text_of(gpu, "nearest_nic")));

	/* What staging sends never goes from the GPU to the NIC. */
	if (!flag_of(use, "staging"))
		for_each_row(warning, field(path, "warnings"))
			remark(said, json_object_get_string(warning));
}

static void show_remarks(json_object *gpus)
{
	json_object *said = must(json_object_new_object()), *gpu, *use;

	for_each_row(gpu, gpus) {
		json_object *gpudirect = field(gpu, "gpudirect");

		if (!strcmp(as_capability(gpudirect), "NO")) {
			remark(said, text_of(field(gpudirect, "dmabuf"), "reason"));
			remark(said, text_of(field(gpudirect, "peer"), "reason"));
		}
		for_each_row(use, field(gpu, "jobs"))
			remark_on_use(said, gpu, use);
	}
	json_object_put(said);
}

static void show_gpus(const struct invocation *invocation, json_object *answer)
{
	json_object *gpus = field(answer, "gpus");

	if (!length_of(gpus)) {
		puts("No GPU was found.");
		return;
	}

	show_identities(gpus);
	if (!show_uses(gpus))
		puts(flag_of(answer, "memory_known") ?
			     "No job has registered GPU memory." :
			     "Which jobs register GPU memory is not seen without the module (modprobe rdmascope).");
	show_remarks(gpus);
	show_failures(field(answer, "failures"));
}

const struct command gpus_command = {
	.name = "gpus",
	.summary = "each GPU, the jobs that register its memory, and the path that it takes",
	.options = TAKES(DEVICE) | TAKES(JOB),
	.show = show_gpus,
};
