// SPDX-License-Identifier: GPL-2.0
/* Hands each record to the part of the model that it concerns. */
#include "model/model.h"

#include <string.h>

static void apply_module(struct model *model, const struct record *record)
{
	const struct module_record *module = &record->module;
	bool had_module = model_has_module(model);
	struct hook *hooks = must(calloc(module->hook_count + 1, sizeof(*hooks)));

	for (size_t i = 0; i < module->hook_count; i++)
		hooks[i] = module->hooks[i];
	free(model->module.hooks);
	model->module = *module;
	model->module.hooks = hooks;

	if (had_module == model_has_module(model))
		return;

	model->in_step_since_ns = 0;
	event_log_add(model, had_module ? EVENT_MODULE_UNLOAD : EVENT_MODULE_LOAD, record);
	if (had_module) {
		resources_lose_module(model);
		jobs_lose_module(model);
	}
}

bool model_has_hook(const struct model *model, const char *name)
{
	for (size_t i = 0; i < model->module.hook_count; i++)
		if (!strcmp(model->module.hooks[i].name, name))
			return model->module.hooks[i].state == RDMASCOPE_HOOK_STATE_ARMED;
	return false;
}

static void expire(struct model *model)
{
	/* Events go first, since they point to the jobs and devices that are about to. */
	event_log_expire(model);
	jobs_tick(model);
	devices_expire(model);
}

static void apply_tick(struct model *model)
{
	for_each_device(device, model)
		ledger_tick(model, device);
	expire(model);
	diagnosis_tick(model);
}

static void apply_to_device(struct model *model, struct device *device, const struct record *record)
{
	switch (record->type) {
	case RECORD_DEVICE_GONE:
		device_remove(model, device, record);
		break;
	case RECORD_PCIE_LINK:
		device->pcie = record->pcie;
		break;
	case RECORD_CALIBRATION:
		device->calibration = *record->calibration;
		break;
	case RECORD_PROBE:
	case RECORD_PORT_STATE:
	case RECORD_PORT_EXTRAS:
	case RECORD_SAMPLE:
	case RECORD_READ_ERROR:
	case RECORD_DCQCN:
	case RECORD_CONGESTION_SETTINGS:
	case RECORD_THROTTLED:
		port_apply(model, device, record);
		break;
	case RECORD_PORT_ASYNC:
		event_log_add(model, EVENT_PORT_ASYNC, record)->code = record->async.code;
		break;
	case RECORD_QP_ASYNC:
		qp_async_apply(model, device, record);
		break;
	case RECORD_CLAIMS_BEGIN:
	case RECORD_COUNTER_SET:
	case RECORD_PSN:
	case RECORD_IPOIB:
	case RECORD_CLAIMS_END:
		claims_apply(model, device, record);
		break;
	default:
		resource_apply(model, device, record);
	}
}

void model_apply(struct model *model, const struct record *record)
{
	struct device *device;

	model->now_ns = MAX(model->now_ns, record->time_ns);

	switch (record->type) {
	case RECORD_TICK:
		apply_tick(model);
		break;
	case RECORD_MODULE:
		apply_module(model, record);
		break;
	case RECORD_DEVICE:
		device_apply(model, record);
		break;
	case RECORD_TOPOLOGY:
		topology_apply(model, record);
		gpus_follow_topology(model);
		break;
	case RECORD_GPU_DRIVERS:
	case RECORD_GPU:
		gpus_apply(model, record);
		break;
	case RECORD_OWNER:
	case RECORD_OWNER_GONE:
		owner_apply(model, record);
		break;
	case RECORD_POD:
		pod_apply(model, &record->pod);
		break;
	case RECORD_TRACE:
		trace_apply(model, record);
		break;
	case RECORD_EVENTS_LOST:
		model->events_lost += record->lost;
		model->in_step_since_ns = 0;
		event_log_add(model, EVENT_LOST, record)->lost = record->lost;
		break;
	case RECORD_SAMPLES_LOST:
		model->samples_lost += record->lost;
		break;
	case RECORD_TABLE_BEGIN:
		model->table_pass++;
		break;
	case RECORD_TABLE_END:
		resources_sweep(model);
		owners_sweep(model);
		model->in_step_since_ns = model->in_step_since_ns ?: model->now_ns;
		expire(model);
		break;
	default:
		/* An excluded device is one that the model has never been told of. */
		device = device_find(model, record->device);
		if (device && !device->gone_ns)
			apply_to_device(model, device, record);
	}
}

void model_free(struct model *model)
{
	diagnosis_free(&model->diagnosis);
	devices_free(model);
	jobs_free(model);
	gpus_free(model);
	event_log_free(&model->events);
	free(model->topology.functions);
	free(model->module.hooks);
	memset(model, 0, sizeof(*model));
}
