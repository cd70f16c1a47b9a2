/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A chapter is a block in the making: frame after frame, each with only what has
 * changed. It names everything that it holds, and any run of its first frames is whole.
 */
#ifndef RDMASCOPE_STORE_CHAPTER_H
#define RDMASCOPE_STORE_CHAPTER_H

#include "history/store/format.h"
#include "model/counter.h"

/* What can be stored: the model's counters and gauges, and then these. */
enum name {
	NAME_SAMPLES = COUNTER_COUNT,
	NAME_REGISTRATIONS,
	NAME_FAILED,
	NAME_LIVE_REGIONS, /* the gauges come last */
	NAME_LIVE_BYTES,
	NAME_GPU_BYTES,
	NAME_QPS,
	NAME_ACTIVE,
	NAME_COUNT
};

struct chapter {
	struct bytes bytes; /* its owner may take these away between frames */
	int64_t time_us;    /* of the latest frame */
	uint32_t frames;
	uint32_t subjects;
	uint32_t columns;
	uint16_t names;
	uint16_t name_numbers[NAME_COUNT]; /* from 1, or 0 if it has not come up */
};

/* One counter or gauge of one subject, as its latest entry left it. */
struct column {
	uint64_t total;
	uint32_t number; /* from 1, or 0 if it is not in the chapter */
	uint8_t grade;
};

#define NO_PACE UINT64_MAX

const char *name_text(unsigned int name);
bool name_is_gauge(unsigned int name);
unsigned int name_find(const char *text); /* NAME_COUNT if there is none */

const char *grade_name(enum grade grade);

static inline enum grade grade_of(const struct figure *figure)
{
	static const uint8_t grades[] = {
		[RDMASCOPE_QUALITY_OK] = GRADE_OK,
		[RDMASCOPE_QUALITY_SATURATED] = GRADE_SATURATED,
		[RDMASCOPE_QUALITY_STALE] = GRADE_STALE,
		[RDMASCOPE_QUALITY_PARTIAL] = GRADE_PARTIAL,
		[RDMASCOPE_QUALITY_ESTIMATED] = GRADE_ESTIMATED,
	};

	return figure->present ? grades[figure->quality] : GRADE_ABSENT;
}

/* The start is the time of the frame before the first. */
void chapter_begin(struct chapter *chapter, int64_t start_us);
void chapter_add_frame(struct chapter *chapter, int64_t time_us);

/* A port or a job, described in JSON. Gives its number. */
uint32_t chapter_add_subject(struct chapter *chapter, const char *description);

/* The column's total is the base from which its first entry grows. */
void chapter_add_column(struct chapter *chapter, struct column *column, uint32_t subject,
			unsigned int name);

/* At most one for each column in a frame. With no pace, its growth is that of this frame alone. */
static inline void chapter_add_entry(struct chapter *chapter, struct column *column, uint64_t total,
				     enum grade grade, uint64_t pace)
{
	uint8_t *at = bytes_reserve(&chapter->bytes, 4 * NUMBER_SIZE_MAX);

	at = write_number(at, column->number << HEAD_SHIFT | (pace != NO_PACE ? HAS_PACE : 0) |
				      (grade != column->grade ? HAS_GRADE : 0));
	if (grade != column->grade)
		*at++ = grade;
	at = write_number(at, zigzag(total - column->total));
	if (pace != NO_PACE)
		at = write_number(at, pace);

	chapter->bytes.size = at - chapter->bytes.data;
	column->total = total;
	column->grade = grade;
}

/* Takes the column out of the chapter from this frame on. It keeps its total. */
void chapter_end_column(struct chapter *chapter, struct column *column);

#endif
