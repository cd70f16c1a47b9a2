// SPDX-License-Identifier: GPL-2.0
#include "model/raw_counter.h"

#define STALE_INTERVALS 3
#define STALE_MIN_NS (3 * NS_PER_SEC)

/* A step is believable if it is at most this many times what other evidence leads us to expect, */
#define PLAUSIBLE_FACTOR 4
/* or this share of a wrapping counter's range, as when traffic has only just begun. */
#define PLAUSIBLE_SHIFT 8

/* What can be counted just after a reset, whatever came before. */
#define FRESH_COUNT_MAX (UINT64_C(1) << 16)

/* Smaller counters can really be reset and climb back within one sample. */
#define GLITCH_MIN 256
#define GLITCH_MARGIN 4

/* The most that a port counts in a nanosecond: events in 32 bits, and bytes in more. */
#define EVENTS_PER_NS 0.25
#define BYTES_PER_NS 100.0

uint64_t sample_lifetime_ns(uint64_t interval_ns)
{
	return MAX(STALE_INTERVALS * interval_ns, STALE_MIN_NS);
}

static uint64_t largest_value(const struct meaning *meaning)
{
	return UINT64_MAX >> (64 - meaning->bits);
}

static bool can_wrap(const struct meaning *meaning)
{
	return meaning->bits < 64 && !meaning->saturates;
}

static double elapsed_ns(const struct raw_counter *raw, const struct reading *reading)
{
	return reading->time_ns > raw->time_ns ? (double)(reading->time_ns - raw->time_ns) : 1;
}

static bool fits_recent_rate(const struct raw_counter *raw, const struct reading *reading,
			     uint64_t step)
{
	return (double)step <= PLAUSIBLE_FACTOR * raw->per_ns * elapsed_ns(raw, reading);
}

static bool fall_is_wrap(const struct raw_counter *raw, const struct reading *reading)
{
	uint64_t largest = largest_value(raw->meaning);
	uint64_t step = (reading->value - raw->value) & largest;
	uint64_t since_wrap = reading->value & largest;

	if (!can_wrap(raw->meaning))
		return false;
	/* A bad read is far more likely to give 0 than traffic is to end exactly there. */
	if (!reading->value)
		return step <= FRESH_COUNT_MAX;
	return step <= largest >> PLAUSIBLE_SHIFT || fits_recent_rate(raw, reading, step) ||
	       (step <= largest / 2 && step / PLAUSIBLE_FACTOR <= since_wrap);
}

/* What was counted twice is at most half of the sum. */
static bool fall_ends_overshoot(const struct raw_counter *raw, const struct reading *reading)
{
	return raw->may_overshoot && reading->value && reading->value >= raw->value / 2;
}

bool raw_counter_was_reset(const struct raw_counter *raw, const struct reading *reading)
{
	return reading->value < raw->value && !fall_is_wrap(raw, reading) &&
	       !fall_ends_overshoot(raw, reading);
}

static bool could_hide_wrap(const struct raw_counter *raw, const struct reading *reading)
{
	double fastest = raw->meaning->bits <= 32 ? EVENTS_PER_NS : BYTES_PER_NS;

	return can_wrap(raw->meaning) && elapsed_ns(raw, reading) * MAX(fastest, raw->per_ns) >
						 (double)largest_value(raw->meaning);
}

/* Whatever was counted between our last reading and the reset is lost. */
static uint64_t step_after_reset(struct raw_counter *raw, const struct reading *reading)
{
	uint64_t value = reading->value;
	bool was_full = raw->meaning->saturates && raw->value == largest_value(raw->meaning);

	raw->overshoot = 0;
	if (!value && !was_full && raw->value >= GLITCH_MIN)
		raw->before_zero = raw->value;

	/* A value that the traffic cannot explain is a new base, and no spike. */
	return was_full || value <= FRESH_COUNT_MAX || fits_recent_rate(raw, reading, value) ?
		       value :
		       0;
}

static uint64_t step_to(struct raw_counter *raw, const struct reading *reading, bool reset,
			bool *partial)
{
	uint64_t value = reading->value, before_zero = raw->before_zero;
	uint64_t step = value - raw->value, repaid;

	/* N, then 0 for a while, then about N again: those were bad reads, and no reset. */
	raw->before_zero = value ? 0 : before_zero;
	if (before_zero && value >= before_zero &&
	    value - before_zero <= before_zero / GLITCH_MARGIN)
		return value - before_zero;

	if (value < raw->value && !reset && fall_is_wrap(raw, reading)) {
		step &= largest_value(raw->meaning);
	} else if (value < raw->value && !reset && fall_ends_overshoot(raw, reading)) {
		raw->overshoot += raw->value - value;
		return 0;
	} else if (value < raw->value) {
		*partial = true;
		return step_after_reset(raw, reading);
	}

	*partial |= could_hide_wrap(raw, reading);
	repaid = MIN(step, raw->overshoot);
	raw->overshoot -= repaid;
	return step - repaid;
}

void raw_counter_advance(struct raw_counter *raw, const struct reading *reading, bool reset,
			 struct counter *counter)
{
	const struct meaning *meaning = raw->meaning;
	uint64_t scale = MAX(meaning->scale, 1), step;

	/* Most count faults, and stand still. */
	if (reading->value == raw->value && raw->time_ns && !counter->saturated) {
		counter->partial |= reading->partial || could_hide_wrap(raw, reading);
		raw->per_ns = 0;
		return;
	}

	if (raw->time_ns) {
		step = step_to(raw, reading, reset, &counter->partial);
		counter->total += step * scale;
		raw->per_ns = (double)step / elapsed_ns(raw, reading);
	} else if (!counter->window_ns) {
		/* One that joins later, such as a bond's new member, brings no history with it. */
		counter->total += reading->value * scale;
	}

	if (counter->saturated) {
		/* A window that spans the time at the limit would understate the rate. */
		counter->window_ns = reading->time_ns;
		counter->window_total = counter->total;
		counter->has_rate = false;
	}
	counter->saturated = meaning->saturates && reading->value == largest_value(meaning);
	counter->partial |= counter->saturated || reading->partial;
}
