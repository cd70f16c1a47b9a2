/* SPDX-License-Identifier: GPL-2.0 */
/* The QPs of a port that are connected to another QP of the same port. */
#ifndef RDMASCOPE_MODEL_LOOPS_H
#define RDMASCOPE_MODEL_LOOPS_H

#include "model/resource.h"

/* The probe's QPs are left out, and so is a QP that is connected to itself, as NCCL's flush is. */
struct loops {
	uint32_t *qps; /* their numbers; some may have gone since */
	size_t count;
	bool by_address; /* else they only name each other, as two nodes' QPs may by chance */
	bool are_all;	 /* no other QP of the port can send */

	uint64_t surveyed; /* a digest of what they were found from */
	uint64_t allowed_ns;
};

struct port;

/* Costs next to nothing unless a QP or the port's address has changed. */
void loops_tick(const struct device *device, struct port *port, uint64_t now_ns);

#endif
