/* SPDX-License-Identifier: GPL-2.0 */
/* The recent figures of each port, job and GPU, a point a tick. What is unknown is NAN. */
#ifndef RDMASCOPE_CLI_TOP_SERIES_H
#define RDMASCOPE_CLI_TOP_SERIES_H

#include <json.h>
#include <stdint.h>

#define SERIES_LENGTH 256

/* The subject whose points are the highest of any job's. No job has a name like it. */
#define ALL_JOBS "*"
#define UNIDENTIFIED_GPU "unidentified"

enum measure {
	MEASURE_TX_BYTES,
	MEASURE_RX_BYTES,
	MEASURE_TX_PACKETS,
	MEASURE_RX_PACKETS,
	MEASURE_BAR1_USED,
	MEASURE_GPU_REGISTERED,
	MEASURE_COUNT
};

/* A number by its JSON pointer, such as "/bar1/used_bytes". */
double number_at(json_object *row, const char *pointer);
double measure_of(json_object *row, enum measure measure);

/* What a row of ports, jobs or gpus is about, malloc'd: "mlx5_0/1", "slurm:7", "0000:03:00.0". */
char *subject_of(json_object *row);

/* Takes the points of any answer that lists those. */
void series_note(json_object *answer, uint64_t tick);

/* Takes those of /v1/history, which end before the tick. */
void series_note_history(json_object *answer, uint64_t tick);

/* Drops the subjects that have no point left. */
void series_forget(uint64_t tick);

/* Fills in the points that end at the tick, and gives the highest, or 0. */
double series_read(const char *subject, enum measure measure, uint64_t tick, double *points,
		   size_t count);

#endif
