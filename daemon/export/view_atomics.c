// SPDX-License-Identifier: GPL-2.0
/* /v1/atomics: who issues and receives atomics, what is open to them, and how long they take. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "export/view.h"
#include "model/probe.h"
#include "probe/latency_json.h"

struct region_count {
	const struct job *job; /* in a tree of them, NULL is all that the viewer may not see */
	uint64_t open;
	uint64_t unknown; /* only the module sees a region's access, as it is registered */
};

static bool is_open(const struct resource *region)
{
	return region->facts.mr.access & IB_UVERBS_ACCESS_REMOTE_ATOMIC;
}

static json_object *next_open_region(struct query *query)
{
	return next_resource(query, RDMASCOPE_KIND_MR, is_open);
}

static int by_job(const void *first, const void *second)
{
	const struct region_count *a = first, *b = second;

	return COMPARE((uintptr_t)a->job, (uintptr_t)b->job);
}

static struct region_count *count_of(void **tree, const struct job *job)
{
	struct region_count **found = tfind(&(struct region_count){ job }, tree, by_job), *count;

	if (found)
		return *found;
	count = NEW(struct region_count);
	count->job = job;
	must(tsearch(count, tree, by_job));
	return count;
}

/* Adds them to their jobs' counts too. */
static struct region_count count_regions(const struct query *query, const struct device *device,
					 void **jobs)
{
	struct region_count all = {};

	for (struct resource *region = resource_from(device, RDMASCOPE_KIND_MR, 0); region;
	     region = resource_next(region)) {
		const struct tenant *tenant = region->tenant;
		struct region_count *count;

		if (region->facts.mr.method && !is_open(region))
			continue;
		count = count_of(jobs, viewer_sees(&query->viewer, tenant) ? tenant->job : NULL);
		(*(is_open(region) ? &count->open : &count->unknown))++;
		(*(is_open(region) ? &all.open : &all.unknown))++;
	}
	return all;
}

static void put_region_count(json_object *row, const struct region_count *count)
{
	json_object *regions = json_put_object(row, "regions");

	json_put_number(regions, "open", count->open);
	json_put_number(regions, "access_unknown", count->unknown);
}

static void put_atomics(json_object *row, struct figure sent, struct figure received)
{
	json_object *counters = json_put_object(row, "counters");

	json_put_figure(counters, COUNTER_TX_ATOMICS, &sent);
	json_put_figure(counters, COUNTER_RX_ATOMICS, &received);
}

static json_object *calibration_to_json(const struct calibration *calibration)
{
	json_object *object;

	if (!calibration->one_word_rate && !*calibration->problem)
		return NULL;

	object = must(json_object_new_object());
	if (*calibration->problem) {
		json_put_text(object, "problem", calibration->problem);
		return object;
	}
	json_put_number(object, "one_word_rate", calibration->one_word_rate);
	json_put_number(object, "measured_s", calibration->measured_s);
	json_put_number(object, "clients", calibration->clients);
	json_put_text(object, "firmware", calibration->firmware);
	return object;
}

static json_object *series_to_json(const struct model *model, const struct probe_series *series)
{
	const struct histogram *baseline = probe_baseline(series);
	struct histogram window;

	if (!series->total.count)
		return NULL;
	probe_window(series, excess(model->now_ns, PROBE_WINDOW_NS), &window);
	return latency_comparison(latency_to_json(&window),
				  baseline ? latency_to_json(baseline) : NULL);
}

static void put_probe(json_object *path, const struct query *query, const struct probe *probe)
{
	static const char *const states[] = {
		[PROBE_RUNNING] = "running",
		[PROBE_WAITING] = "waiting",
		[PROBE_FAILING] = "failing",
		[PROBE_UNSUPPORTED] = "unsupported",
	};
	json_object *operations;

	json_put_text(path, "state", states[probe->state]);
	json_put_text(path, "problem", *probe->problem ? probe->problem : NULL);
	if (probe->peer && query->viewer.sees_all)
		json_put_text(path, "peer", probe->peer);
	json_put_number(path, "failures", probe->failures);

	operations = json_put_object(path, "operations");
	for (size_t i = 0; i < PROBE_OPERATIONS; i++)
		json_put(operations, probe_operation_name(i),
			 series_to_json(query->model, &probe->series[i]));
}

static json_object *port_to_json(const struct query *query, const struct device *device,
				 const struct port *port)
{
	json_object *row = must(json_object_new_object()), *latency;
	uint64_t now = query->model->now_ns;
	enum port_load load = port_load(query->model, device, port);

	json_put_text(row, "device", device->identity.name);
	json_put_number(row, "port", port->number);
	json_put_text(row, "driver", device_driver_name(device));
	put_atomics(row, counter_figure(&port->counters[COUNTER_TX_ATOMICS], now),
		    counter_figure(&port->counters[COUNTER_RX_ATOMICS], now));
	json_put(row, "quiet", load ? must(json_object_new_boolean(load == LOAD_QUIET)) : NULL);
	json_put(row, "calibration", calibration_to_json(&device->calibration));

	latency = json_put_object(row, "latency");
	for (size_t path = 0; path < PROBE_PATHS; path++)
		if (port->probes[path] && port->probes[path]->state != PROBE_OFF)
			put_probe(json_put_object(latency, probe_path_name(path)), query,
				  port->probes[path]);
	return row;
}

static void put_ports(json_object *rows, const struct query *query, void **jobs)
{
	for_each_device(device, query->model) {
		struct region_count count;

		if (!query_wants_device(query, device->identity.name))
			continue;
		count = count_regions(query, device, jobs);

		for (const struct port *port = device->ports;
		     port < device->ports + device->port_count; port++) {
			json_object *row;

			if (is_representor(&device->identity, port->number))
				continue;
			row = port_to_json(query, device, port);
			if (port->number == main_port(&device->identity) &&
			    !query->model->tree_only)
				put_region_count(row, &count);
			json_object_array_add(rows, row);
		}
	}
}

/* Only a job that has had to do with atomics, or may have, gets a row. */
static void put_job(json_object *rows, const struct query *query, const char *name,
		    const struct job_summary *summary, const struct region_count *count)
{
	const struct figure *sent = &summary->traffic[COUNTER_TX_ATOMICS];
	const struct figure *received = &summary->traffic[COUNTER_RX_ATOMICS];
	json_object *row;

	if ((query->job && strcmp(query->job, name) != 0) ||
	    !(sent->total || received->total || count->open || count->unknown))
		return;

	row = must(json_object_new_object());
	json_put_text(row, "job", name);
	json_put_bool(row, "active", summary->active);
	put_atomics(row, *sent, *received);
	put_region_count(row, count);
	json_object_array_add(rows, row);
}

static void put_jobs(json_object *rows, const struct query *query, void **counts)
{
	struct job_summary others = {};

	for_each_job(job, query->model) {
		struct job_summary summary = {};

		job_summarise(query->model, job, &query->viewer, true, &summary);
		job_summarise(query->model, job, &query->viewer, false, &others);
		put_job(rows, query, job->name, &summary, count_of(counts, job));
	}
	put_job(rows, query, "others", &others, count_of(counts, NULL));
}

static void put_summaries(const struct query *query, json_object *rest)
{
	json_object *probe = json_put_object(rest, "probe");
	void *counts = NULL;

	json_put_bool(probe, "enabled", config.probe_enabled && !query->model->tree_only);
	json_put_number(probe, "window_s", PROBE_WINDOW_NS / NS_PER_SEC);
	put_ports(json_put_array(rest, "ports"), query, &counts);
	put_jobs(json_put_array(rest, "jobs"), query, &counts);
	tdestroy(counts, free);

	/* So that a bench leaves its calibration where this daemon looks for it. */
	if (query->viewer.sees_all) {
		CLEANUP(freep)
		char *here = *config.state_dir == '/' ? NULL : get_current_dir_name();
		CLEANUP(freep)
		char *directory = format("%s%s%s", here ?: "", here ? "/" : "", config.state_dir);

		json_put_text(rest, "state_dir", directory);
	}
}

const struct view atomics_view = {
	.path = "/v1/atomics",
	.content_type = JSON_TYPE,
	.parameters = PARAMETER_DEVICE | PARAMETER_JOB | PARAMETER_LIMIT,
	.produce = produce_list,
	.list = "regions",
	.next_row = next_open_region,
	.put_rest = put_summaries,
};
