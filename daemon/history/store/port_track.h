/* SPDX-License-Identifier: GPL-2.0 */
/* What history remembers of a port from one frame to the next. */
#ifndef RDMASCOPE_STORE_PORT_TRACK_H
#define RDMASCOPE_STORE_PORT_TRACK_H

#include "history/store/capture.h"

struct port_column {
	struct column column;
	uint64_t read_ns; /* when its total was read; 0 before the first time */
	uint32_t flags;	  /* the counter's while it is at rest, and else none that it can have */
	bool at_rest;	  /* its latest entry has a rate of 0, or is of a gauge */
};

struct port_track {
	uint64_t key;
	uint64_t seen_ns;
	uint64_t back_ns; /* when its device last came back, or 0 */
	int64_t chapter;
	uint32_t subject;

	/* In JSON, and what that was made from. */
	char *description;
	char device[DEVICE_NAME_SIZE];
	const struct driver *driver;
	struct port_state state;

	struct detail *detail; /* every sample of the last seconds, or NULL */
	struct column samples;
	struct port_column counters[COUNTER_COUNT];
};

void detail_take(struct port_track *track, const struct port *port);

/* From some seconds before now until some after, the samples are to be saved. */
void detail_keep(struct port_track *track, uint64_t now_ns);
void detail_post(struct port_track *track);

/* Frees it once the port has been slow or gone for a while. */
void detail_expire(struct port_track *track, uint64_t now_ns);

#endif
