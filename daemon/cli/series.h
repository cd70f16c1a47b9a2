/* SPDX-License-Identifier: GPL-2.0 */
/* The series in an answer of /v1/history. */
#ifndef RDMASCOPE_CLI_SERIES_H
#define RDMASCOPE_CLI_SERIES_H

#include "cli/timeline.h"

/* Point i covers the step after start_us + i * step_us. */
struct grid {
	int64_t start_us, step_us;
	size_t steps;
};

struct grid grid_of(json_object *history);

/* A whole number of seconds that cuts the period into at most so many steps. */
int64_t step_for(struct period period, int64_t steps);

/* The port's or job's series of this counter, or NULL. */
json_object *series_of(json_object *history, const char *subject, const char *counter);

/* NAN where nothing is known. */
double point_at(json_object *points, size_t index);

/* 0 if none is known. */
double highest_point(json_object *points);

/* A point in its counter's unit. */
const char *as_point(double value, const char *counter);

/* Sparklines of the ports' and jobs' traffic, over a line that marks findings and gaps. */
void print_picture(json_object *history);

#define PICTURE_STEPS 48
#define PICTURE_COUNTERS "tx_bytes,rx_bytes,tx_packets,rx_packets"

#endif
