// SPDX-License-Identifier: GPL-2.0
#include "source/source.h"

#include "config.h"
#include "export/recorder.h"
#include "loop.h"
#include "source/discovery.h"
#include "source/gpus.h"
#include "source/module.h"
#include "source/probe.h"
#include "source/process.h"
#include "source/topology.h"
#include "source/watch.h"

const struct model *source_model;
static struct model *target;

void source_emit(struct record *record)
{
	record->time_ns = record->time_ns ?: now_ns();
	recorders_take(record);
	model_apply(target, record);
	if (record->type == RECORD_DEVICE)
		topology_note_device(&record->identity);
	else if (record->type == RECORD_TOPOLOGY)
		gpus_note_topology();
}

void sources_start(struct model *model)
{
	source_model = target = model;
	processes_start();
	topology_start();
	probes_start();
	if (!config.sysfs)
		module_start();
	discovery_tick();
}

void sources_tick(void)
{
	source_emit(&(struct record){ .type = RECORD_TICK });
	module_tick();
	discovery_tick();
	watches_tick();
	gpus_tick();
	probes_tick();
	calibrations_tick();
}

bool sources_settled(void)
{
	return (module_attached() ? module_in_step() : discovery_done()) && watches_settled() &&
	       topology_settled() && gpus_settled() && calibrations_settled();
}
