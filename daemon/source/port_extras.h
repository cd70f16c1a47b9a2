/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_SOURCE_PORT_EXTRAS_H
#define RDMASCOPE_SOURCE_PORT_EXTRAS_H

#include "model/port_extras.h"
#include "record.h"

/* A worker's reading of a port, and what tells it when the next one can be spared. */
struct extras_reading {
	struct port_extras extras;
	uint64_t settled_ns; /* when the port was last read in full while ACTIVE, or 0 */
	bool has_legacy;
};

/* For a worker, after it has read the port's state. */
void port_extras_read(const char *device, uint32_t port, const struct port_state *state,
		      struct extras_reading *reading);

#endif
