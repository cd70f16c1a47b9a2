/* SPDX-License-Identifier: GPL-2.0 */
/* Times as people type them: what journalctl takes, and what it and we print. */
#ifndef RDMASCOPE_CLI_MOMENT_H
#define RDMASCOPE_CLI_MOMENT_H

#include "util.h"

#define US_PER_SEC INT64_C(1000000)
#define US_PER_MIN (60 * US_PER_SEC)
#define US_PER_HOUR (60 * US_PER_MIN)
#define US_PER_DAY (24 * US_PER_HOUR)

/* A time is in microseconds since the epoch. */
struct moment {
	int64_t time_us;
	bool is_time;	   /* it is spelt like one, though there may be no such time */
	char mistake[160]; /* empty if there is none */
};

/*
 * A text that leaves the day open, such as "02:14" or "monday", means the latest such time that
 * is not ahead of now. If that is before after_us, it means the next one.
 */
struct moment parse_moment(const char *text, int64_t now_us, int64_t after_us);

/* A length of time, such as "90", "45s" or "1h 30min". It may be followed by other words. */
struct span {
	double seconds;
	bool has_unit;
	bool says_m; /* a capital one, which is months to systemd and minutes to everyone else */
	const char *rest; /* NULL if the text begins with no length */
};

struct span parse_span(const char *text);

/* What follows the word, if the text begins with one of those between bars. Else NULL. */
const char *skip_word(const char *text, const char *words);
const char *skip_spaces(const char *text);

#endif
