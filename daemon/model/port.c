// SPDX-License-Identifier: GPL-2.0
/* What is known of a port apart from its counters. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "model/model.h"

const char *port_state_name(const struct port *port)
{
	return *port->state.state ? port->state.state : "unknown";
}

bool port_is_down(const struct port *port)
{
	return *port->state.state && strncmp(port->state.state, "ACTIVE", strlen("ACTIVE")) != 0;
}

bool port_is_infiniband(const struct port *port)
{
	return !strcasecmp(port->state.link_layer, "InfiniBand");
}

/* An adapter that never raises its index into the table of delays never slows down. */
bool port_controls_congestion(const struct port *port)
{
	for (size_t level = 0; level < SERVICE_LEVELS; level++)
		if (port->congestion.levels[level].ccti_increase)
			return true;
	return false;
}

const char *part_name(enum part part)
{
	static const char *const names[PART_COUNT] = {
		[PART_HARDWARE] = "hardware counters",
		[PART_DEVICE] = "device counters",
		[PART_PMA_EXTENDED] = "extended port counters",
		[PART_PMA] = "port counters",
		[PART_CONGESTION_SETTINGS] = "congestion-control settings",
		[PART_CONGESTION_LOG] = "congestion log entries",
		[PART_ETHTOOL] = "ethtool statistics",
		[PART_DCQCN] = "DCQCN settings",
		[PART_BINDING] = "bound counters",
	};

	return names[part];
}

const char *read_error_text(int error)
{
	return error == EBADMSG ? "a file holds no number" : strerror(error);
}

/* An operator will paste this into a root shell, and a container may have named the device. */
static bool is_shell_safe(const char *name)
{
	while (isalnum((unsigned char)*name) || (*name && strchr("_-.:", *name)))
		name++;
	return !*name;
}

char *port_clear_command(const struct device *device, const struct port *port, enum counter_id id)
{
	const char *name = is_shell_safe(device->identity.name) ? device->identity.name : "DEVICE";
	CLEANUP(freep)
	char *lid = port->state.lid ? format("%u", port->state.lid) :
				      format("$(cat /sys/class/infiniband/%s/ports/%u/lid)", name,
					     port->number);

	/* perfquery needs InfiniBand, and takes a mask of 0 for all counters. */
	if (*port->state.link_layer && !port_is_infiniband(port))
		return NULL;

	for (const struct raw_counter *raw = port->raw; raw < port->raw + port->raw_count; raw++)
		if (raw->meaning && raw->meaning->counter == id && raw->meaning->clear_mask)
			return format("perfquery -C %s -P %u -R %s %u %#x", name, port->number, lid,
				      port->number, raw->meaning->clear_mask);
	return NULL;
}

static void take_state(struct model *model, struct port *port, const struct record *record)
{
	const char *state = record->state.state;
	size_t size = record->state.gid_count * sizeof(struct gid);
	struct gid *gids = size ? memcpy(must(malloc(size)), record->state.gids, size) : NULL;

	if (*port->state.state && *state && strcmp(port->state.state, state) != 0)
		memcpy(event_log_add(model, EVENT_PORT_STATE, record)->state, state,
		       sizeof(record->state.state));
	free(port->state.gids);
	port->state = record->state;
	port->state.gids = gids;
}

static void take_dcqcn(struct port *port, const struct reading *readings, size_t count)
{
	while (port->dcqcn_count)
		free(port->dcqcn[--port->dcqcn_count].name);
	for (size_t i = 0; i < count; i++)
		*APPEND(port->dcqcn, port->dcqcn_count) =
			(struct named_value){ must(strdup(readings[i].name)), readings[i].value };
}

void port_apply(struct model *model, struct device *device, const struct record *record)
{
	struct port *port = device_port(device, record->port);

	if (!port)
		return;

	switch (record->type) {
	case RECORD_SAMPLE:
		port_take_sample(device, port, record);
		peaks_take(&port->peaks, port->counters, device->driver);
		ledger_admit(&device->ledger, port, record->time_ns);
		probes_learn(model, device, port);
		break;
	case RECORD_PROBE:
		probe_apply(model, device, port, record);
		claims_take_probe(model, device, &record->probe);
		break;
	case RECORD_READ_ERROR:
		port->errors[record->read.part] = record->read.error;
		if (record->read.part == PART_CONGESTION_SETTINGS && record->read.error)
			port->congestion_known = false;
		break;
	case RECORD_PORT_EXTRAS:
		port->extras = *record->extras;
		break;
	case RECORD_DCQCN:
		take_dcqcn(port, record->sample.readings, record->sample.count);
		break;
	case RECORD_CONGESTION_SETTINGS:
		port->congestion = record->congestion;
		port->congestion_known = true;
		break;
	case RECORD_THROTTLED:
		port->throttle_count++;
		qp_throttled_apply(model, device, record);
		break;
	default:
		take_state(model, port, record);
	}
}

void port_free(struct port *port)
{
	free(port->raw);
	free(port->peaks);
	free(port->state.gids);
	free(port->loops.qps);
	take_dcqcn(port, NULL, 0);
	free(port->dcqcn);
	probes_free(port);
	free(port->signals);
	rule_memories_free(port->memories);
}
