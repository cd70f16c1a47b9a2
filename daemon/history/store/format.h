/* SPDX-License-Identifier: GPL-2.0 */
/* The constants of the format, which docs/store.md describes. Released stores depend on each. */
#ifndef RDMASCOPE_STORE_FORMAT_H
#define RDMASCOPE_STORE_FORMAT_H

#include "history/store/bytes.h"

#define STORE_FORMAT 1
#define STORE_APPLICATION_ID 0x52444d41 /* "RDMA" */

#define MS_PER_SEC INT64_C(1000)
#define US_PER_MS INT64_C(1000)
#define US_PER_SEC INT64_C(1000000)

enum table {
	/* These hold blocks of frames, */
	TABLE_PORT_FRAMES,
	TABLE_JOB_FRAMES,
	TABLE_PORT_SAMPLES,
	/* and these JSON. */
	TABLE_FINDINGS,
	TABLE_VERSIONS,
	TABLE_JOBS,
	TABLE_EVENTS,
	TABLE_PERIODS,
	TABLE_COUNT
};

#define BLOCK_TABLES (TABLE_PORT_SAMPLES + 1)

/* From the best to the worst. */
enum grade {
	GRADE_ABSENT,
	GRADE_OK,
	GRADE_ESTIMATED,
	GRADE_PARTIAL,
	GRADE_STALE,
	GRADE_SATURATED,
	GRADE_COUNT
};

/* A chapter is a series of these, and of entries, whose heads start at 4. */
enum chapter_mark {
	MARK_FRAME,
	MARK_NAME,
	MARK_SUBJECT,
	MARK_COLUMN,
};

/* The low bits of an entry's head. */
#define HAS_PACE 1U
#define HAS_GRADE 2U
#define HEAD_SHIFT 2

/*
 * A pace gives the rate from its entry on: none, a float's upper 24 bits, or the
 * time in which the entry's growth came about, as a difference from a second.
 */
#define PACE_UNKNOWN 0
#define PACE_UNIT_NS (100 * NS_PER_US)
#define PACE_UNITS_PER_SEC (NS_PER_SEC / PACE_UNIT_NS)

union pace_float {
	float rate;
	uint32_t bits;
};

static inline uint64_t pace_of_rate(double rate)
{
	return (((union pace_float){ (float)rate }).bits + 0x80) >> 8 << 1 | 1;
}

static inline uint64_t pace_of_time(uint64_t time_ns)
{
	uint64_t units = MAX((time_ns + PACE_UNIT_NS / 2) / PACE_UNIT_NS, 1);

	return (zigzag(units - PACE_UNITS_PER_SEC) + 1) << 1;
}

static inline double pace_to_rate(uint64_t pace, uint64_t growth)
{
	uint64_t units = unzigzag((pace >> 1) - 1) + PACE_UNITS_PER_SEC;

	if (pace & 1)
		return ((union pace_float){ .bits = (uint32_t)(pace >> 1 << 8) }).rate;
	return (double)growth * (double)NS_PER_SEC / ((double)MAX(units, 1) * PACE_UNIT_NS);
}

#endif
