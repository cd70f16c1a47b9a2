/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A port's highest rate in each of the last seconds. Reading it resets nothing, so
 * any number of scrapers can each ask for a window of their own.
 */
#ifndef RDMASCOPE_MODEL_PEAK_H
#define RDMASCOPE_MODEL_PEAK_H

#include "model/counter.h"

#define PEAK_WINDOW_MAX_S 120
#define PEAK_KINDS 4

extern const enum counter_id peak_counters[PEAK_KINDS];

struct peaks;

/* Per second. Negative if no rate was known in the window. @peaks may be NULL. */
double peak_rate(const struct peaks *peaks, size_t kind, uint64_t now_ns, uint64_t window_s);

/* After each sample of a port. It allocates *@peaks, which free() releases. */
void peaks_take(struct peaks **peaks, const struct counter *counters, const struct driver *driver);

#endif
