/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the readings of counters that wrap, stick and get reset into totals that do none of it. */
#ifndef RDMASCOPE_MODEL_RAW_COUNTER_H
#define RDMASCOPE_MODEL_RAW_COUNTER_H

#include "model/counter.h"

/* One of a driver's counters, as last read. */
struct raw_counter {
	const char *name;	       /* interned */
	const struct meaning *meaning; /* NULL if it only passes through */
	enum counter_group group;
	uint32_t member;
	uint64_t value;
	uint64_t time_ns; /* 0 until it has been read */

	double per_ns;	      /* its growth over the last interval */
	uint64_t before_zero; /* the value before a sudden 0, while that lasts */
	uint64_t overshoot;   /* counted already, and not to be counted when it recurs */
	bool may_overshoot;
	bool is_counter; /* it has a meaning, which is no gauge */
};

/* Whether a reading is a fall that nothing but a reset explains. */
bool raw_counter_was_reset(const struct raw_counter *raw, const struct reading *reading);

/*
 * Adds what has been counted since the last reading to the counter. With
 * @reset, a fall is known not to be a wrap. The caller then stores the reading.
 */
void raw_counter_advance(struct raw_counter *raw, const struct reading *reading, bool reset,
			 struct counter *counter);

/* How long a value stays fresh, given when the next one is due. */
uint64_t sample_lifetime_ns(uint64_t interval_ns);

#endif
