/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a date and time, as they were written and before any calendar is asked. */
#ifndef RDMASCOPE_CLI_SPELLING_H
#define RDMASCOPE_CLI_SPELLING_H

#include <limits.h>
#include <time.h>

#include "cli/moment.h"

enum piece {
	PIECE_YEAR = 1 << 0,
	PIECE_DAY = 1 << 1, /* with its month */
	PIECE_DAYS_BACK = 1 << 2,
	PIECE_WEEKDAY = 1 << 3,
	PIECE_CLOCK = 1 << 4,
	PIECE_ZONE = 1 << 5,
	PIECE_SEASON = 1 << 6, /* one of the local zone's two names, in tm_isdst */
};

struct spelling {
	unsigned int pieces;
	struct tm parts;
	int weekday;
	int days_back;
	int64_t fraction_us;
	char zone[NAME_MAX]; /* a value for TZ */
};

/* The pieces may come in any order. Returns NULL, or the first that is unknown or a repeat. */
const char *read_spelling(const char *text, struct spelling *spelling);

#endif
