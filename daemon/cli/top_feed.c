// SPDX-License-Identifier: GPL-2.0
#include "cli/top_feed.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "cli/fields.h"
#include "cli/top_series.h"

#define PATIENCE_S 10
#define STALE_AFTER_NS (3 * NS_PER_SEC)
#define NO_GPU_TICKS 30
#define HISTORY_TICKS 120

/* A longer list is asked for less often, so that its cost to the daemon stays the same. */
#define JOBS_A_TICK 500

/* The daemon takes only so many from one user. */
#define CONNECTIONS 2L

static const struct {
	const char *target; /* that a name follows, if it ends in "=" */
	uint64_t ticks;
} views[FEED_COUNT] = {
	[FEED_WHY] = { "why", 1 },
	[FEED_PORTS] = { "ports?brief=1", 1 },
	[FEED_JOBS] = { "jobs?limit=5000", 1 },
	[FEED_GPUS] = { "gpus", 1 },
	[FEED_STATUS] = { "status", 5 },
	[FEED_DEVICE] = { "ports?device=", 1 },

	/* The daemon looks through everybody's resources to find one job's. */
	[FEED_QPS] = { "qps?limit=500&job=", 5 },
	[FEED_MRS] = { "mrs?limit=500&job=", 5 },
	[FEED_HISTORY] = { NULL, UINT32_MAX },
};

/* Ticks start high enough to leave room for the past. */
static uint64_t tick_now(const struct feed *feed)
{
	return SERIES_LENGTH + (now_ns() - feed->start_ns) / feed->interval_ns;
}

void feed_start(struct feed *feed, const char *socket, uint64_t interval_s)
{
	/* The latest second is not in history yet, and would look like an outage. */
	uint64_t until_s = time(NULL) - 1;

	*feed = (struct feed){ socket, interval_s * NS_PER_SEC, now_ns(), must(curl_multi_init()) };
	feed->answered_ns = feed->start_ns;
	curl_multi_setopt(feed->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, CONNECTIONS);
	for (size_t view = 0; view < FEED_DEVICE; view++)
		feed->slots[view].target = must(strdup(views[view].target));
	feed->slots[FEED_HISTORY].target =
		format("history?counters=tx_bytes,rx_bytes&limit=1&since=%" PRIu64 "&until=%" PRIu64
		       "&step=%" PRIu64,
		       until_s - HISTORY_TICKS * interval_s, until_s, interval_s);
}

static json_object *end_transfer(struct feed *feed, struct feed_slot *slot, CURLcode result,
				 struct fetch_failure *failure)
{
	curl_multi_remove_handle(feed->multi, slot->fetch.curl);
	return fetch_finish(&slot->fetch, result, failure);
}

static void clear_slot(struct feed *feed, struct feed_slot *slot)
{
	if (slot->fetch.curl)
		end_transfer(feed, slot, CURLE_ABORTED_BY_CALLBACK, &(struct fetch_failure){});
	json_object_put(slot->arrived);
	json_object_put(slot->answer);
	free(slot->target);
	*slot = (struct feed_slot){};
}

void feed_stop(struct feed *feed)
{
	for (size_t view = 0; view < FEED_COUNT; view++)
		clear_slot(feed, &feed->slots[view]);
	curl_multi_cleanup(feed->multi);
}

void feed_follow(struct feed *feed, enum feed_view view, const char *name)
{
	char *escaped = name ? must(curl_easy_escape(NULL, name, 0)) : NULL;

	clear_slot(feed, &feed->slots[view]);
	if (escaped)
		feed->slots[view].target = format("%s%s", views[view].target, escaped);
	curl_free(escaped);
}

/* A page that has just been opened need not wait for the next round. */
static void ask(struct feed *feed, uint64_t tick)
{
	bool begins = !feed->in_round && tick > feed->round_tick;

	if (begins) {
		feed->round_tick = tick;
		feed->round_time = time(NULL);
		feed->round_failed = false;
	}
	for (size_t view = 0; view < FEED_COUNT; view++) {
		struct feed_slot *slot = &feed->slots[view];

		if (!slot->target || slot->fetch.curl || slot->due_tick > (begins ? tick : 0))
			continue;
		fetch_prepare(&slot->fetch, feed->socket, slot->target, PATIENCE_S);
		curl_multi_add_handle(feed->multi, slot->fetch.curl);
		slot->due_tick = tick + views[view].ticks;
		feed->in_round = true;
	}
}

static void take_answer(struct feed *feed, enum feed_view view, CURLcode result)
{
	struct feed_slot *slot = &feed->slots[view];
	struct fetch_failure failure;
	json_object *answer = end_transfer(feed, slot, result, &failure);
	uint64_t extra_ticks = 0;

	if (view == FEED_HISTORY) {
		series_note_history(answer, SERIES_LENGTH);
		json_object_put(answer);
		return;
	}

	if (!answer) {
		feed->failure = failure;
		feed->round_failed = true;
		return;
	}
	if (view == FEED_GPUS && !length_of(field(answer, "gpus")))
		slot->due_tick += NO_GPU_TICKS;
	if (view == FEED_JOBS)
		extra_ticks = length_of(field(answer, "jobs")) / JOBS_A_TICK;
	slot->due_tick += extra_ticks;
	for (uint64_t tick = 0; tick <= extra_ticks; tick++)
		series_note(answer, feed->round_tick + tick);
	json_object_put(slot->arrived);
	slot->arrived = answer;
}

static void end_round(struct feed *feed)
{
	feed->in_round = false;
	feed->failing = feed->round_failed;
	series_forget(feed->round_tick);

	for (struct feed_slot *slot = feed->slots; slot < feed->slots + FEED_HISTORY; slot++) {
		/* The next daemon may differ in what is seldom asked for, too. */
		if (feed->failing)
			slot->due_tick = feed->round_tick + 1;
		if (slot->arrived && !(feed->frozen && slot->answer)) {
			json_object_put(slot->answer);
			slot->answer = slot->arrived;
			slot->arrived = NULL;
		}
	}

	if (!feed->failing)
		feed->answered_ns = now_ns();
	if (!feed->frozen)
		feed->shown_tick = MAX(feed->shown_tick, feed->round_tick);
	if (!feed->frozen && !feed->failing)
		feed->shown_time = feed->round_time;
}

/* Returns whether that ended a round. */
static bool take_answers(struct feed *feed)
{
	const CURLMsg *message;
	int count;

	curl_multi_perform(feed->multi, &count);
	while ((message = curl_multi_info_read(feed->multi, &count))) {
		enum feed_view view = 0;

		while (feed->slots[view].fetch.curl != message->easy_handle)
			view++;
		take_answer(feed, view, message->data.result);
	}

	for (size_t view = 0; view < FEED_HISTORY; view++)
		if (feed->slots[view].fetch.curl)
			return false;
	if (!feed->in_round)
		return false;
	end_round(feed);
	return true;
}

bool feed_is_stale(const struct feed *feed)
{
	return feed->failing || now_ns() - feed->answered_ns > feed->interval_ns + STALE_AFTER_NS;
}

bool feed_wait(struct feed *feed, int input)
{
	struct curl_waitfd keys = { input, CURL_WAIT_POLLIN };
	uint64_t tick = tick_now(feed), rest_ns;

	ask(feed, tick);
	rest_ns = feed->interval_ns - (now_ns() - feed->start_ns) % feed->interval_ns;
	curl_multi_poll(feed->multi, &keys, 1, (int)(MIN(rest_ns, NS_PER_SEC) / NS_PER_MS) + 1,
			NULL);

	/* While the daemon is silent, a gap grows in the sparklines. */
	if (!feed->frozen)
		feed->shown_tick = MAX(feed->shown_tick, tick - 1);
	return take_answers(feed) || feed_is_stale(feed);
}
