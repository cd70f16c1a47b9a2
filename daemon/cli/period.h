/* SPDX-License-Identifier: GPL-2.0 */
/* --at, --since and --until. */
#ifndef RDMASCOPE_CLI_PERIOD_H
#define RDMASCOPE_CLI_PERIOD_H

#include "cli/cli.h"
#include "cli/when.h"

#define TAKES_PERIOD (TAKES(AT) | TAKES(SINCE) | TAKES(UNTIL))

/* What is around a moment, for those who do not remember it exactly. */
#define NEARBY_US (10 * US_PER_MIN)

/* Each is 0 if it was not given, and none is ahead of the present. */
struct period {
	int64_t at_us, since_us, until_us;
};

bool asks_for_the_past(const struct invocation *invocation);

/* Exits if an option is no time, or if they contradict each other. */
struct period period_of(const struct invocation *invocation);

struct period period_around(int64_t time_us, int64_t reach_us);

/* The range that an answer is about. */
struct period period_in(json_object *answer);

int64_t length_of_gaps(json_object *gaps);

/*
 * For a getopt_long() loop: optarg, with as many of the next arguments as belong to the same time.
 * Otherwise `report --at yesterday 02:14` would write a file named 02:14.
 */
char *take_time_words(int argc, char *const *argv);

/* Says what time an answer from history is about, and what is missing. Silent for a live one. */
void print_period(json_object *answer);
void print_at(int64_t at_us);

#endif
