// SPDX-License-Identifier: GPL-2.0
/* The types of line, and the fields of those about the module and the recording itself. */
#include "history/line.h"

#include <string.h>

#include "model/model.h"

#define HOOKS_MAX 1024

const struct field header_fields[] = {
	{ "format", FIELD_STRING, MEMBER(struct header, format), .required = true, .max = 64 },
	{ "version", FIELD_NUMBER, MEMBER(struct header, version), .required = true },
	{ "host", FIELD_STRING, MEMBER(struct header, host), .max = 1024 },
	{ "start", FIELD_SCALED, MEMBER(struct header, start_ns), IN_SECONDS },
	{ "live", FIELD_BOOL, MEMBER(struct header, live) },
	{ "sysfs_copy", FIELD_BOOL, MEMBER(struct header, sysfs_copy) },
	{ "note", FIELD_IGNORED },
	{},
};

/* The first three decide how the rest is read, so they are handled before it. */
static const struct field common_fields[] = {
	{ "t", FIELD_IGNORED },
	{ "type", FIELD_IGNORED },
	{ "at", FIELD_IGNORED },
	{ "note", FIELD_IGNORED },
	{},
};

static const struct field device_address[] = {
	{ "device", FIELD_STRING, OF_LINE(device), .required = true, .max = DEVICE_NAME_SIZE - 1 },
	{ "device_index", FIELD_NUMBER, OF_RECORD(device), GIVEN(struct line, has_index) },
	{},
};

static const struct field port_address[] = {
	{ "", FIELD_INLINE, .fields = device_address },
	{ "port", FIELD_NUMBER, OF_RECORD(port), GIVEN(struct line, has_port),
	  .max = PORT_NUMBER_MAX },
	{},
};

NAMES(hook_state, [RDMASCOPE_HOOK_STATE_ABSENT] = "absent", [RDMASCOPE_HOOK_STATE_ARMED] = "armed",
      [RDMASCOPE_HOOK_STATE_FAILED] = "failed", [RDMASCOPE_HOOK_STATE_OFF] = "off")

static const struct field hook_fields[] = {
	{ "name", FIELD_CHARS, MEMBER(struct hook, name), .required = true },
	{ "module", FIELD_CHARS, MEMBER(struct hook, module) },
	{ "state", FIELD_NAME, MEMBER(struct hook, state), .name_of = hook_state,
	  .initial = RDMASCOPE_HOOK_STATE_ARMED },
	{ "error", FIELD_NAME, MEMBER(struct hook, error), AN_ERRNO },
	{ "missed", FIELD_NUMBER, MEMBER(struct hook, missed) },
	{},
};

static const struct field module_fields[] = {
	{ "loaded", FIELD_BOOL, OF_RECORD(module.loaded), .initial = true },
	{ "error", FIELD_NAME, OF_RECORD(module.error), AN_ERRNO },
	{ "version", FIELD_CHARS, OF_RECORD(module.version) },
	{ "untracked", FIELD_NUMBER, OF_RECORD(module.untracked) },
	{ "tracing_off", FIELD_BOOL, OF_RECORD(module.tracing_off) },
	{ "hooks", FIELD_LIST, LIST_OF(struct line, record.module.hooks, record.module.hook_count),
	  ELEMENT(struct hook, FIELD_OBJECT, .fields = hook_fields), .max = HOOKS_MAX },
	{},
};

static const struct field loss_fields[] = {
	{ "count", FIELD_NUMBER, OF_RECORD(lost) },
	{},
};

static const struct field listing_end_fields[] = {
	{ "error", FIELD_NAME, OF_RECORD(error), AN_ERRNO },
	{},
};

static const struct field round_end_fields[] = {
	{ "next", FIELD_SCALED, OF_LINE(next_round_in_ns), IN_SECONDS },
	{},
};

static const struct field pod_fields[] = {
	{ "uid", FIELD_CHARS, OF_RECORD(pod.uid), .required = true },
	{ "namespace", FIELD_CHARS, OF_RECORD(pod.namespace), .required = true },
	{ "name", FIELD_CHARS, OF_RECORD(pod.name), .required = true },
	{},
};

static const struct field no_fields[] = { {} };

static const struct line_type types[] = {
	{ "sample", RECORD_SAMPLE, ABOUT_PORT, sample_fields },
	{ "psn", RECORD_PSN, ABOUT_DEVICE, psn_fields },
	{ "tick", RECORD_TICK, ABOUT_NODE, no_fields },
	{ "mr", RECORD_CREATE, ABOUT_RESOURCE, region_fields, RDMASCOPE_KIND_MR },
	{ "buffer", RECORD_CREATE, ABOUT_RESOURCE, region_fields, RDMASCOPE_KIND_BUFFER },
	{ "qp", RECORD_CREATE, ABOUT_RESOURCE, qp_fields, RDMASCOPE_KIND_QP },
	{ "context", RECORD_CREATE, ABOUT_RESOURCE, resource_fields, RDMASCOPE_KIND_CONTEXT },
	{ "owner", RECORD_OWNER, ABOUT_NODE, owner_fields },
	{ "owner_gone", RECORD_OWNER_GONE, ABOUT_NODE, owner_fields },
	{ "pod", RECORD_POD, ABOUT_NODE, pod_fields },
	{ "device", RECORD_DEVICE, ABOUT_DEVICE, device_fields },
	{ "device_gone", RECORD_DEVICE_GONE, ABOUT_DEVICE, no_fields },
	{ "port", RECORD_PORT_STATE, ABOUT_PORT, port_fields },
	{ "read_error", RECORD_READ_ERROR, ABOUT_PORT, read_error_fields },
	{ "port_async", RECORD_PORT_ASYNC, ABOUT_PORT, port_async_fields },
	{ "qp_async", RECORD_QP_ASYNC, ABOUT_PORT, qp_async_fields },
	{ "dcqcn", RECORD_DCQCN, ABOUT_PORT, dcqcn_fields },
	{ "congestion_settings", RECORD_CONGESTION_SETTINGS, ABOUT_PORT, congestion_fields },
	{ "throttled", RECORD_THROTTLED, ABOUT_PORT, throttled_fields },
	{ "probe", RECORD_PROBE, ABOUT_PORT, probe_fields },
	{ "calibration", RECORD_CALIBRATION, ABOUT_DEVICE, calibration_fields },
	{ "pcie", RECORD_PCIE_LINK, ABOUT_DEVICE, pcie_fields },
	{ "topology", RECORD_TOPOLOGY, ABOUT_NODE, topology_fields },
	{ "gpu_drivers", RECORD_GPU_DRIVERS, ABOUT_NODE, gpu_drivers_fields },
	{ "gpu", RECORD_GPU, ABOUT_NODE, gpu_fields },
	{ "round_begin", RECORD_CLAIMS_BEGIN, ABOUT_DEVICE, no_fields },
	{ "counter_set", RECORD_COUNTER_SET, ABOUT_DEVICE, counter_set_fields },
	{ "ipoib", RECORD_IPOIB, ABOUT_DEVICE, ipoib_fields },
	{ "round_end", RECORD_CLAIMS_END, ABOUT_DEVICE, round_end_fields },
	{ "module", RECORD_MODULE, ABOUT_NODE, module_fields },
	{ "table_begin", RECORD_TABLE_BEGIN, ABOUT_NODE, no_fields },
	{ "table_end", RECORD_TABLE_END, ABOUT_NODE, no_fields },
	{ "listing_begin", RECORD_LISTING_BEGIN, ABOUT_DEVICE, no_fields },
	{ "listing_end", RECORD_LISTING_END, ABOUT_DEVICE, listing_end_fields },
	{ "events_lost", RECORD_EVENTS_LOST, ABOUT_NODE, loss_fields },
	{ "samples_lost", RECORD_SAMPLES_LOST, ABOUT_NODE, loss_fields },
	{ "gap", RECORD_EVENTS_LOST, ABOUT_GAP, loss_fields },
	{ "end", RECORD_TICK, ABOUT_END, no_fields },
};

const struct line_type *line_type_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(name, types[i].name))
			return &types[i];
	return NULL;
}

const struct line_type *line_type_of(const struct record *record)
{
	bool is_resource = resource_event_name(record->type);

	for (const struct line_type *type = types; type < types + ARRAY_SIZE(types); type++)
		if (is_resource ? type->subject == ABOUT_RESOURCE &&
					  type->kind == record->resource.facts.kind :
				  type->record == record->type)
			return type;
	return NULL;
}

void line_fields(const struct line_type *type, struct field table[LINE_TABLE_SIZE])
{
	const struct field *address = type->subject == ABOUT_PORT ? port_address :
				      is_about_device(type)	  ? device_address :
								    no_fields;

	table[0] = (struct field){ "", FIELD_INLINE, .fields = common_fields };
	table[1] = (struct field){ "", FIELD_INLINE, .fields = address };
	table[2] = (struct field){ "", FIELD_INLINE, .fields = type->fields };
	table[3] = (struct field){};
}

void line_describe_resource(struct line *line, const struct model *model,
			    const struct resource *resource)
{
	const struct owner *owner = LIST_FIRST(&resource->tenant->owners);
	const struct region_facts *region = &resource->facts.mr;
	const struct gpu *gpu;

	line->record.resource.facts = resource->facts;
	line->record.resource.owner = owner ? owner->id : 0;
	line->has_traffic = resource->traffic;
	if (resource->traffic)
		memcpy(line->traffic, resource->traffic, sizeof(line->traffic));
	if (!is_memory(&resource->facts))
		return;

	gpu = model->gpus.all[region->gpu];
	line->has_origin = region->exporter || region->gpu;
	line->origin.exporter = exporter_name(model, region->exporter) ?: "";
	if (gpu) {
		memcpy(line->origin.gpu_address, gpu->latest.address, FUNCTION_NAME_SIZE);
		memcpy(line->origin.gpu_uuid, gpu->latest.uuid, GPU_UUID_SIZE);
	}
}

void line_note_psns(struct line *line)
{
	const struct resource_facts *facts = &line->record.resource.facts;

	for (size_t way = 0; facts->kind == RDMASCOPE_KIND_QP && way < PSN_DIRECTIONS; way++)
		line->has_psn[way] = facts->qp.psns[way].time_ns;
}
