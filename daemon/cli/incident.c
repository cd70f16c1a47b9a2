// SPDX-License-Identifier: GPL-2.0
#include "cli/incident.h"

#include "cli/request.h"

#define LULL_US (5 * US_PER_MIN)   /* findings that are closer than this are one incident */
#define REACH_US (6 * US_PER_HOUR) /* from the one that it was found by */
#define MARGIN_MIN_US US_PER_MIN

/* The time before history began is no gap worth showing, unless it was asked for. */
static struct period within_history(struct period period, json_object *status)
{
	json_object *history = field(status, "history");
	int64_t oldest_us = time_of(history, "since"),
		sampled_us = time_of(history, "samples_since");

	oldest_us = MIN(oldest_us ?: sampled_us, sampled_us ?: oldest_us);
	if (oldest_us < period.until_us)
		period.since_us = MAX(period.since_us, oldest_us);
	return period;
}

struct period period_to_show(struct period asked, json_object *status)
{
	if (asked.at_us)
		return within_history(period_around(asked.at_us, NEARBY_US), status);

	asked.until_us = asked.until_us ?: present_us();
	if (asked.since_us)
		return asked;
	asked.since_us = MAX(asked.until_us - US_PER_HOUR, 1);
	return within_history(asked, status);
}

/* Of those that were open then, the one that began last. 0 if there is none. */
static struct period nearest_finding(json_object *findings, int64_t time_us)
{
	struct period nearest = {};
	int64_t least_us = INT64_MAX;
	json_object *finding;

	for_each_row(finding, findings) {
		int64_t since_us = time_of(finding, "since"),
			until_us = end_of(finding, present_us());
		int64_t distance_us = MAX(MAX(since_us - time_us, time_us - until_us), 0);

		if (distance_us <= least_us) {
			least_us = distance_us;
			nearest = (struct period){ .since_us = since_us, .until_us = until_us };
		}
	}
	return nearest;
}

/* Looks back a little at first, since a month of findings is much to read. */
struct period latest_finding(const struct invocation *invocation)
{
	static const int64_t reaches_us[] = { US_PER_MIN, US_PER_HOUR, US_PER_DAY, 7 * US_PER_DAY,
					      INT64_MAX / 2 };
	struct period latest = {};

	for (size_t i = 0; !latest.since_us && i < ARRAY_SIZE(reaches_us); i++) {
		OWNED json_object *why =
			ASK(invocation, "why", period_around(present_us(), reaches_us[i]));

		latest = nearest_finding(field(why, "findings"), present_us());
	}
	return latest;
}

/* A fault that has lasted for days is background to a later one, and does not stretch it. */
static struct period widen(struct period incident, json_object *findings, struct period bounds)
{
	json_object *finding;
	bool grew;

	do {
		grew = false;
		for_each_row(finding, findings) {
			int64_t since_us = time_of(finding, "since");
			int64_t until_us = end_of(finding, present_us());

			if (since_us < bounds.since_us || until_us > bounds.until_us ||
			    since_us > incident.until_us + LULL_US ||
			    until_us < incident.since_us - LULL_US)
				continue;
			grew |= since_us < incident.since_us || until_us > incident.until_us;
			incident.since_us = MIN(incident.since_us, since_us);
			incident.until_us = MAX(incident.until_us, until_us);
		}
	} while (grew);
	return incident;
}

struct period period_of_incident(const struct invocation *invocation, struct period asked,
				 json_object *status)
{
	struct period incident = {}, bounds;
	OWNED json_object *nearby = NULL, *around = NULL;
	int64_t margin_us;

	if (asked.at_us) {
		nearby = ASK(invocation, "why", period_around(asked.at_us, NEARBY_US));
		incident = nearest_finding(field(nearby, "findings"), asked.at_us);
	} else if (!asks_for_the_past(invocation)) {
		incident = latest_finding(invocation);
	}
	if (!incident.since_us)
		return period_to_show(asked, status);

	bounds = period_around(incident.since_us, REACH_US);
	around = ASK(invocation, "why", bounds);
	incident = widen(incident, field(around, "findings"), bounds);

	margin_us = MAX((incident.until_us - incident.since_us) / 4, MARGIN_MIN_US);
	incident.since_us = MAX(MIN(incident.since_us, asked.at_us ?: INT64_MAX) - margin_us, 1);
	incident.until_us = MIN(MAX(incident.until_us, asked.at_us) + margin_us, present_us());
	return within_history(incident, status);
}
