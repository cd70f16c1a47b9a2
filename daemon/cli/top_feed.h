/* SPDX-License-Identifier: GPL-2.0 */
/* What `top` knows. It asks for the views in rounds, one a tick, and never waits for them. */
#ifndef RDMASCOPE_CLI_TOP_FEED_H
#define RDMASCOPE_CLI_TOP_FEED_H

#include "cli/fetch.h"
#include "util.h"

enum feed_view {
	FEED_WHY,
	FEED_PORTS,
	FEED_JOBS,
	FEED_GPUS,
	FEED_STATUS,

	/* Of the port or the job that is open. */
	FEED_DEVICE,
	FEED_QPS,
	FEED_MRS,

	/* Once, so that the sparklines need not start empty. No round waits for it. */
	FEED_HISTORY,
	FEED_COUNT
};

struct feed {
	const char *socket;
	uint64_t interval_ns, start_ns;
	CURLM *multi;

	struct feed_slot {
		char *target; /* NULL if it is not wanted */
		uint64_t due_tick;
		struct fetch fetch;
		json_object *arrived; /* until its round ends, so that a screen is of one moment */
		json_object *answer;
	} slots[FEED_COUNT];

	uint64_t round_tick;
	time_t round_time;
	bool in_round, round_failed;
	bool frozen; /* the answers stay, while the sparklines' figures are still taken */

	uint64_t shown_tick; /* the right edge of the sparklines */
	uint64_t answered_ns;
	time_t shown_time; /* of the answers; 0 before the first */
	bool failing;
	struct fetch_failure failure;
};

void feed_start(struct feed *feed, const char *socket, uint64_t interval_s);
void feed_stop(struct feed *feed);

/* Asks from now on for the view of this device or job, or with NULL no longer. */
void feed_follow(struct feed *feed, enum feed_view view, const char *name);

/* Sleeps until there is input, a signal or news. Returns whether the screen is out of date. */
bool feed_wait(struct feed *feed, int input);

bool feed_is_stale(const struct feed *feed);

static inline json_object *feed_answer(const struct feed *feed, enum feed_view view)
{
	return feed->slots[view].answer;
}

#endif
