// SPDX-License-Identifier: GPL-2.0
#include "model/peak.h"

/* Over less than this, the jitter of the readings' times would pass for a burst. */
#define SPAN_MIN_NS (90 * NS_PER_MS)

/* A counter that moves in steps can show one step too many, which then adds a fifth at most. */
#define REFRESHES_MIN 5

#define SLOTS 128

_Static_assert(SLOTS > PEAK_WINDOW_MAX_S, "a window begins and ends within a second");

const enum counter_id peak_counters[PEAK_KINDS] = { COUNTER_TX_BYTES, COUNTER_RX_BYTES,
						    COUNTER_TX_PACKETS, COUNTER_RX_PACKETS };

struct peak {
	uint64_t total, time_ns; /* where the present span began; no time is no span */
	uint64_t second;	 /* in which the latest one ended, or 0 */
	float rates[SLOTS];	 /* by the second in which a span ended */
};

struct peaks {
	struct peak of[PEAK_KINDS];
};

static void note_rate(struct peak *peak, uint64_t second, float rate)
{
	float *slot = &peak->rates[second % SLOTS];

	/* The seconds since the last span still hold rates from a whole turn of the ring ago. */
	for (uint64_t i = 0; i < MIN(second - peak->second, SLOTS); i++)
		peak->rates[(second - i) % SLOTS] = i ? 0 : rate;
	*slot = MAX(*slot, rate);
	peak->second = second;
}

void peaks_take(struct peaks **peaks, const struct counter *counters, const struct driver *driver)
{
	uint64_t span_ns =
		MAX(SPAN_MIN_NS, driver ? driver->refresh_ms * NS_PER_MS * REFRESHES_MIN : 0);

	for (size_t kind = 0; kind < PEAK_KINDS; kind++) {
		const struct counter *counter = &counters[peak_counters[kind]];
		struct peak *peak;

		if (!counter->present)
			continue;
		*peaks = *peaks ?: NEW(struct peaks);
		peak = &(*peaks)->of[kind];
		if (peak->time_ns && counter->complete_ns < peak->time_ns + span_ns)
			continue;

		if (peak->time_ns && !counter->saturated)
			note_rate(peak, counter->complete_ns / NS_PER_SEC + 1,
				  (float)((double)(counter->total - peak->total) * NS_PER_SEC /
					  (double)(counter->complete_ns - peak->time_ns)));
		peak->total = counter->total;
		peak->time_ns = counter->saturated ? 0 : counter->complete_ns;
	}
}

double peak_rate(const struct peaks *peaks, size_t kind, uint64_t now_ns, uint64_t window_s)
{
	const struct peak *peak = peaks ? &peaks->of[kind] : NULL;
	uint64_t now = now_ns / NS_PER_SEC + 1;
	float highest = -1;

	for (uint64_t second = peak ? peak->second : 0;
	     second && second + window_s >= now && second + SLOTS > peak->second; second--)
		highest = MAX(highest, peak->rates[second % SLOTS]);
	return highest;
}
