// SPDX-License-Identifier: GPL-2.0
/* /v1/status: what is being watched, how, and what is not. It names no job. */
#include "export/blind_spots_json.h"

void (*status_put_history)(json_object *status, json_object *blind_spots);

static void put_hooks(json_object *hooks, const struct module_record *module)
{
	static const char *const states[] = {
		[RDMASCOPE_HOOK_STATE_ABSENT] = "absent",
		[RDMASCOPE_HOOK_STATE_ARMED] = "armed",
		[RDMASCOPE_HOOK_STATE_FAILED] = "failed",
		[RDMASCOPE_HOOK_STATE_OFF] = "off",
	};

	for (size_t i = 0; i < module->hook_count; i++) {
		const struct hook *hook = &module->hooks[i];
		json_object *row = must(json_object_new_object());

		json_put_text(row, "name", hook->name);
		json_put_text(row, "module", hook->module);
		json_put_text(row, "state", NAME_AT(states, hook->state) ?: "unknown");
		json_put_number(row, "missed", hook->missed);
		if (hook->error)
			json_put_error(row, hook->error);
		json_object_array_add(hooks, row);
	}
}

static enum progress produce_status(struct query *query, struct printbuf *out)
{
	const struct model *model = query->model;
	json_object *status = must(json_object_new_object()), *module;
	uint64_t devices = 0, ports = 0;

	for_each_device(device, model) {
		devices++;
		ports += device->port_count;
	}

	json_put_text(status, "version", RDMASCOPE_VERSION);
	module = json_put_object(status, "module");
	json_put_bool(module, "loaded", model->module.loaded);
	json_put_bool(module, "in_use", model_has_module(model));
	if (model_has_module(model))
		json_put_text(module, "version", model->module.version);

	json_put_number(status, "devices", devices);
	json_put_number(status, "ports", ports);
	json_put_bool(status, "sees_all_jobs", query->viewer.sees_all);
	put_hooks(json_put_array(status, "hooks"), &model->module);
	put_unseen(json_put_array(status, "unseen"), model);
	json_put_number(status, "events_lost", model->events_lost);
	json_put_number(status, "samples_lost", model->samples_lost);
	model_blind_spots(model, add_text, json_put_array(status, "blind_spots"));
	if (status_put_history)
		status_put_history(status, json_object_object_get(status, "blind_spots"));

	json_print(out, status);
	print_text(out, "\n");
	return VIEW_DONE;
}

const struct view status_view = { "/v1/status", JSON_TYPE, .produce = produce_status };
