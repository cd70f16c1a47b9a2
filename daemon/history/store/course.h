/* SPDX-License-Identifier: GPL-2.0 */
/* What a scan's frames add up to, for each counter and gauge of each entity. */
#ifndef RDMASCOPE_STORE_COURSE_H
#define RDMASCOPE_STORE_COURSE_H

#include "history/store/scan.h"

struct course {
	struct stretch last;
	enum grade worst; /* absent if there was no frame of it */
	uint64_t growth;
	int64_t elapsed_us;
	double peak; /* a counter's rate, or a gauge's level */
	int64_t peak_us;
	bool has_rate;
};

struct courses {
	int64_t first_us, last_us;
	uint8_t places[NAME_COUNT]; /* from 1 */
	size_t count;
	struct course list[];
};

/* Runs the scan for every name, and leaves courses as each entity's data. */
void courses_follow(struct scan *scan);

/* NULL if the entity had no such counter or gauge. */
const struct course *course_of(const struct entity *entity, unsigned int name);

#endif
