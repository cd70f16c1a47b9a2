// SPDX-License-Identifier: GPL-2.0
/* Which ports and jobs matter most, for when /metrics has no room for all. */
#include <string.h>

#include "export/metrics.h"

bool finding_is_on(const struct finding *finding, const struct device *device,
		   const struct port *port)
{
	return *finding->device && finding->device_index == device->index &&
	       port->number == (finding->has_port ? finding->port : main_port(&device->identity));
}

bool finding_names(const struct finding *finding, const struct job *job)
{
	for (size_t side = 0; side < SIDES; side++)
		for (size_t i = 0; i < finding->parties[side].count; i++)
			if (!strcmp(finding->parties[side].list[i].job, job->name))
				return true;
	return false;
}

/* Only what seldom changes, since a series that comes and goes has no rate. */
static unsigned int unimportance(const struct port_row *row)
{
	const struct device_record *identity = &row->device->identity;

	return (unsigned int)!row->has_finding << 4 |
	       (unsigned int)is_representor(identity, row->port->number) << 3 |
	       (unsigned int)identity->is_virtual << 2 | (unsigned int)!row->port->traffic_ns << 1 |
	       (unsigned int)port_is_down(row->port);
}

static int by_importance(const void *first, const void *second)
{
	const struct port_row *a = first, *b = second;

	return COMPARE(unimportance(a), unimportance(b))	   ?:
		       COMPARE(a->device->index, b->device->index) ?:
								     COMPARE(a->port, b->port);
}

struct port_rows port_rows_of(const struct model *model)
{
	const struct diagnosis *diagnosis = &model->diagnosis;
	struct port_rows ports = {};

	for_each_device(device, model) {
		for (const struct port *port = device->ports;
		     port < device->ports + device->port_count; port++) {
			struct port_row *row = APPEND(ports.rows, ports.count);

			*row = (struct port_row){ device, port, labels_of_port(device, port) };
			for (size_t i = 0; i < diagnosis->open_count; i++)
				row->has_finding |= finding_is_on(diagnosis->incidents[i]->finding,
								  device, port);
		}
	}
	if (ports.count)
		qsort(ports.rows, ports.count, sizeof(*ports.rows), by_importance);
	return ports;
}

void port_rows_free(struct port_rows *ports)
{
	while (ports->count)
		labels_free(&ports->rows[--ports->count].labels);
	free(ports->rows);
}
