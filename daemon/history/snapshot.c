// SPDX-License-Identifier: GPL-2.0
/* Writes what a model knows as the records that would teach it to an empty one. */
#include <string.h>

#include "history/write.h"

#define RESOURCES_AT_ONCE 128

/* A sample's lifetime is this many of its intervals. */
#define STALE_INTERVALS 3

static void write_gpus(const struct writer *writer)
{
	const struct model *model = writer->model;
	const struct gpus *gpus = &model->gpus;

	if (gpus->round_ns)
		write_record(writer, &(struct record){ RECORD_GPU_DRIVERS, gpus->round_ns,
						       .gpu_drivers = gpus->drivers });
	for (size_t number = 0; number < GPUS_MAX; number++) {
		const struct gpu *gpu = gpus->all[number];
		CLEANUP(freep) struct gpu_user *users = NULL;

		if (!gpu || !gpu->read_ns)
			continue;

		/* Of a process only the job's name is kept, and only a job has the cgroup. */
		users = must(calloc(gpu->latest.user_count + 1, sizeof(*users)));
		for (size_t i = 0; i < gpu->latest.user_count; i++) {
			const struct gpu_process *process = &gpu->processes[i];
			const struct tenant *tenant =
				process->job ? tenant_find(model, process->job, process->uid) :
					       NULL;

			users[i] = (struct gpu_user){ process->pid, process->uid };
			if (tenant && tenant->job->cgroup)
				snprintf(users[i].cgroup, sizeof(users[i].cgroup), "%s",
					 tenant->job->cgroup);
		}
		write_record(writer, &(struct record){ RECORD_GPU, gpu->read_ns,
						       .gpu = { gpu->latest, users } });
	}
}

/* The last value of each counter in these groups, so that the next sample gives a rate. */
static void write_readings(const struct writer *writer, const struct port *port,
			   struct record record, unsigned int groups)
{
	CLEANUP(freep) struct reading *readings = NULL;

	for (const struct raw_counter *raw = port->raw; raw < port->raw + port->raw_count; raw++) {
		const struct counter *counter =
			raw->meaning ? &port->counters[raw->meaning->counter] : NULL;

		if (!(groups & 1U << raw->group) || (counter && !counter->present && raw->time_ns))
			continue;
		*APPEND(readings, record.sample.count) =
			(struct reading){ raw->name, raw->value, raw->group, raw->member,
					  raw->time_ns ?: record.time_ns };

		/* These are read at a pace of their own, which shows only in when they go stale. */
		if (!record.sample.source && counter && counter->stale_after_ns > raw->time_ns)
			record.sample.interval_ns =
				(counter->stale_after_ns - raw->time_ns) / STALE_INTERVALS;
	}
	record.sample.readings = readings;
	write_record(writer, &record);
}

static void write_samples(const struct writer *writer, const struct port *port,
			  struct record record)
{
	record.type = RECORD_SAMPLE;
	record.time_ns = port->sampled_ns ?: writer->model->now_ns;
	record.sample = (struct sample_record){ port->source, port->epoch,
						.interval_ns = port->interval_ns };
	write_readings(writer, port, record, ~(1U << GROUP_ETHTOOL | 1U << GROUP_PCI));

	record.sample = (struct sample_record){};
	write_readings(writer, port, record, 1U << GROUP_ETHTOOL);
	write_readings(writer, port, record, 1U << GROUP_PCI);
}

static void write_settings(const struct writer *writer, const struct port *port,
			   struct record record)
{
	CLEANUP(freep) struct reading *settings = NULL;

	record.type = RECORD_CONGESTION_SETTINGS;
	record.congestion = port->congestion;
	if (port->congestion_known)
		write_record(writer, &record);

	record.type = RECORD_DCQCN;
	record.sample = (struct sample_record){};
	for (size_t i = 0; i < port->dcqcn_count; i++)
		*APPEND(settings, record.sample.count) =
			(struct reading){ port->dcqcn[i].name, port->dcqcn[i].value };
	record.sample.readings = settings;
	if (settings)
		write_record(writer, &record);
}

static void write_probe(const struct writer *writer, const struct probe *probe,
			enum probe_path path, struct record record)
{
	struct histogram baselines[PROBE_OPERATIONS];

	for (size_t i = 0; i < PROBE_OPERATIONS; i++)
		baselines[i] = *(probe_baseline(&probe->series[i]) ?: &probe->series[i].learning);
	record.type = RECORD_PROBE;
	record.probe = (struct probe_record){ path,
					      probe->state,
					      probe->peer,
					      probe->problem,
					      .operations_per_s = probe->operations_per_s,
					      .baselines = baselines };
	write_record(writer, &record);
}

static void write_port(const struct writer *writer, const struct device *device,
		       const struct port *port, bool after_gap)
{
	struct record record = { RECORD_PORT_STATE, 0, device->index, port->number,
				 .state = port->state };

	write_record(writer, &record);
	write_samples(writer, port, record);
	write_settings(writer, port, record);
	for (size_t path = 0; path < PROBE_PATHS; path++)
		if (port->probes[path])
			write_probe(writer, port->probes[path], path, record);

	record.type = RECORD_READ_ERROR;
	for (size_t part = 0; part < PART_COUNT; part++) {
		record.read = (struct read_error){ part, port->errors[part] };
		if (record.read.error || after_gap)
			write_record(writer, &record);
	}
}

static void write_device(const struct writer *writer, const struct device *device, bool after_gap)
{
	const struct calibration *calibration = &device->calibration;

	write_record(writer, &(struct record){ RECORD_DEVICE, device->added_ns, device->index,
					       .identity = device->identity });
	write_record(writer,
		     &(struct record){ RECORD_PCIE_LINK, 0, device->index, .pcie = device->pcie });
	if (calibration->one_word_rate || *calibration->problem)
		write_record(writer, &(struct record){ RECORD_CALIBRATION, 0, device->index,
						       .calibration = calibration });
	for (size_t i = 0; i < device->port_count; i++)
		write_port(writer, device, &device->ports[i], after_gap);
}

static void write_owner(const struct writer *writer, const struct owner *owner)
{
	const struct tenant *tenant = owner->tenant;

	write_record(writer,
		     &(struct record){ RECORD_OWNER,
				       .owner = { owner->id, owner->uid, owner->cgroup,
						  .active_ns = tenant ? tenant->job->active_ns : 0,
						  .last_error = tenant ? tenant->last_error : 0,
						  .totals = owner->credited } });
}

void snapshot_begin(const struct writer *writer, struct snapshot *snapshot, bool after_gap)
{
	const struct model *model = writer->model;
	struct topology_record topology = { model->topology.functions, model->topology.count };
	struct device *device;

	*snapshot = (struct snapshot){};
	write_record(writer, &(struct record){ RECORD_MODULE, .module = model->module });
	if (model->topology.scanned_ns)
		write_record(writer, &(struct record){ RECORD_TOPOLOGY, model->topology.scanned_ns,
						       .topology = &topology });

	RB_FOREACH(device, device_tree, TREE(device_tree, &model->devices)) {
		struct line gone = { .record = { RECORD_DEVICE_GONE, .device = device->index } };

		if (!device->gone_ns)
			write_device(writer, device, after_gap);
		else if (after_gap)
			write_line(writer, line_type_of(&gone.record), &gone);
	}

	if (model_has_module(model))
		write_record(writer, &(struct record){ RECORD_TABLE_BEGIN });
	for (const struct owner *owner = owner_from(model, 0); owner;
	     owner = owner_from(model, owner->id + 1))
		write_owner(writer, owner);
	write_gpus(writer);
}

static void write_resource(const struct writer *writer, const struct device *device,
			   const struct resource *resource)
{
	const struct job *job = resource->tenant->job;
	struct resource_record *record;
	struct line line;

	memset(&line, 0, sizeof(line));
	line.record.type = resource->tracked ? RECORD_TRACKED : RECORD_LISTED;
	line.record.device = device->index;
	line_describe_resource(&line, writer->model, resource);
	line_note_psns(&line);

	record = &line.record.resource;
	if (!resource->tracked) {
		record->uid = resource->tenant->uid;
		record->cgroup = job->cgroup ?: job->name;
		record->owner = strcmp(job->name, "kernel") ? 0 : RDMASCOPE_OWNER_KERNEL;
	}
	write_line(writer, line_type_of(&line.record), &line);
}

/* Returns whether the device has more. */
static bool write_resources(const struct writer *writer, const struct device *device,
			    struct snapshot *snapshot)
{
	size_t room = RESOURCES_AT_ONCE;

	for (; snapshot->kind < KIND_COUNT; snapshot->kind++, snapshot->number = 0) {
		for (struct resource *resource =
			     resource_from(device, snapshot->kind, snapshot->number);
		     resource; resource = resource_next(resource)) {
			snapshot->number = resource->facts.number;
			if (!room--)
				return true;
			write_resource(writer, device, resource);
		}
	}
	return false;
}

bool snapshot_continue(const struct writer *writer, struct snapshot *snapshot)
{
	const struct device *device = device_from(writer->model, snapshot->device);
	const struct resources *resources;
	struct record listing;

	if (!device) {
		for_each_job(job, writer->model)
			if (job->pod)
				write_record(writer,
					     &(struct record){ RECORD_POD, .pod = *job->pod });
		if (model_has_module(writer->model) && writer->model->in_step_since_ns)
			write_record(writer, &(struct record){ RECORD_TABLE_END });
		return false;
	}
	if (device->index != snapshot->device)
		*snapshot = (struct snapshot){ device->index };

	/* Each piece is a listing, which stays open if the daemon is in the middle of its own. */
	resources = &device->resources;
	listing =
		(struct record){ RECORD_LISTING_BEGIN, resources->listing_since_ns, device->index };
	write_record(writer, &listing);
	if (!write_resources(writer, device, snapshot))
		*snapshot = (struct snapshot){ device->index + UINT64_C(1) };
	if (resources->listed || resources->listing_error)
		write_record(writer, &(struct record){ RECORD_LISTING_END, 0, device->index,
						       .error = resources->listing_error });
	if (resources->listing_since_ns)
		write_record(writer, &listing);
	return true;
}
