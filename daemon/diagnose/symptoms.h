/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the fabric's rules read from a port, in terms that hold for RoCE and InfiniBand alike.
 * Figures are per second, and NAN where the driver has no such counter.
 */
#ifndef RDMASCOPE_DIAGNOSE_SYMPTOMS_H
#define RDMASCOPE_DIAGNOSE_SYMPTOMS_H

#include "diagnose/rule.h"

/* From this share of the link on, a port is short of nothing but link. */
#define NEAR_LINE_RATE 0.85
#define SLOT_FULL 0.8 /* of what its PCIe link can carry */

/* A steady throughput from before any trouble, and the pushback that went with it. */
struct level {
	double bytes, marks, blocking;
	unsigned int ticks;
	unsigned int held_ticks; /* of pushback that has cost nothing */
};

struct direction {
	double bytes, packets;
	double utilisation;
	double marks;	     /* sending: notifications obeyed; receiving: marked packets */
	double pause_share;  /* sending: paused by the switch; receiving: pausing it */
	double pause_frames; /* all that some drivers count */
	double waits;	     /* InfiniBand's ticks without credit, when sending */

	bool marked; /* more than is usual for this port */
	bool heavily_marked;
	bool blocked;		   /* by link-level flow control, enough to matter */
	bool slowed;		   /* well under the level, since the pushback began */
	unsigned int marked_ticks; /* in a row */
	struct level level;
};

enum control {
	CONTROL_UNKNOWN,
	CONTROL_OFF,
	CONTROL_ON
};

struct symptoms {
	struct direction tx, rx;
	double gaps;	   /* signs of a missing packet, in either direction */
	bool losing;	   /* enough of them to matter */
	double pcie_stall; /* percent */
	bool pcie_stalled;
	enum control control;

	uint64_t time_ns;
	uint64_t throttled_ns; /* the latest entry in InfiniBand's congestion log */
	unsigned int users;
};

/* Worked out once a tick. */
const struct symptoms *symptoms_of(const struct scope *scope);

/* One bit a tick, the latest lowest, for whether something happened in it. */
static inline void history_push(uint64_t *history, bool happened)
{
	*history = *history << 1 | happened;
}

static inline int history_count(uint64_t history, unsigned int ticks)
{
	return __builtin_popcountll(history & ((UINT64_C(1) << ticks) - 1));
}

/* A counter, and what evidence calls it. Lists of them end with an empty one. */
struct sign {
	enum counter_id id;
	const char *name;
};

extern const struct sign gap_signs[];

/* The counters of physical errors on this port's own link. */
const struct sign *link_error_signs(const struct port *port);

/* The rate is NAN if none of them is known. */
double signs_rate(const struct port *port, const struct sign *signs);
uint64_t signs_gain(const struct port *port, const struct sign *signs);

/* Whether this is a recent entry of this port's congestion log. */
bool is_fresh_throttle(const struct scope *scope, const struct event *event);

/* evidence.c: the lines that several rules give. Each is left out if it has nothing to say. */
void note_signs(struct finding *finding, const struct port *port, const struct sign *signs);
void note_throughput(struct finding *finding, const struct scope *scope, bool sending);
void note_blocking(struct finding *finding, const struct scope *scope, bool sending);
void note_marks(struct finding *finding, const struct scope *scope, bool sending);
void note_cable(struct finding *finding, const struct port *port);
void note_pcie(struct finding *finding, const struct symptoms *symptoms);

/* The jobs with queue pairs on the device, but for suspects and those known to be idle. */
void name_port_victims(struct finding *finding, const struct scope *scope);

#endif
