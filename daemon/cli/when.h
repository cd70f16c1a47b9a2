/* SPDX-License-Identifier: GPL-2.0 */
/* Times as people read them, in the local zone. The results last as those of fields.h do. */
#ifndef RDMASCOPE_CLI_WHEN_H
#define RDMASCOPE_CLI_WHEN_H

#include "cli/fields.h"
#include "cli/moment.h"

/* The same throughout a command, so that "-1h" to "now" is one hour. */
int64_t present_us(void);

/* One of the daemon's times, or 0 if there is none. */
int64_t time_of(json_object *object, const char *key);

/* When something with `since` and `until` ended, or the limit if it had not by then. */
int64_t end_of(json_object *row, int64_t limit_us);

/* Whether a finding has an `until` only because the daemon stopped. */
bool was_cut_off(json_object *finding);

bool share_a_day(int64_t first_us, int64_t second_us);
const char *as_time(const char *form, int64_t time_us);

/* "Mon 2027-01-04 02:14:05 CET", which parse_moment() reads back. */
const char *as_moment(int64_t time_us);

/* "02:14:05", or "Jan 3 02:14:05" if that is not the day of the other time. */
const char *as_clock(int64_t time_us, int64_t beside_us);

/* "45 s", "9 min 20 s", "3 h 5 min" or "2 d 4 h". */
const char *as_length(int64_t length_us);

/* "Mon 2027-01-04 02:00:00 to 03:00:00 CET (1 h)" */
const char *as_stretch(int64_t since_us, int64_t until_us);

/* "02:51:07 to 03:00:12 (9 min 5 s)", of a finding or a gap. */
const char *as_episode(json_object *row, int64_t beside_us);

/* A malloc'd copy of one of the daemon's sentences, whose times are in UTC. */
char *with_local_times(const char *sentence);

/* "1 gap" or "2 gaps", and "no gaps". */
const char *as_count(size_t count, const char *thing);

/* Round times for an axis. */
#define TICKS_MAX 8

struct ticks {
	int64_t times_us[TICKS_MAX];
	size_t count;
	const char *form; /* for as_time() */
};

struct ticks ticks_between(int64_t since_us, int64_t until_us, unsigned int at_most);

#endif
