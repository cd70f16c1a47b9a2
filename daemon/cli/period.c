// SPDX-License-Identifier: GPL-2.0
#include "cli/period.h"

#include <string.h>
#include <unistd.h>

#define TIME_WORDS_MAX 8
#define GAPS_NAMED 3

bool asks_for_the_past(const struct invocation *invocation)
{
	const char *const *options = invocation->options;

	return options[OPTION_AT] || options[OPTION_SINCE] || options[OPTION_UNTIL];
}

static int64_t time_given(const char *name, const char *text, int64_t after_us)
{
	struct moment moment;

	if (!text)
		return 0;
	moment = parse_moment(text, present_us(), after_us);
	if (*moment.mistake)
		die(EXIT_USAGE, "--%s '%.60s': %s", name, text, moment.mistake);
	return MAX(moment.time_us, 1);
}

static int64_t past_time_given(const char *name, const char *text)
{
	int64_t time_us = time_given(name, text, 0);

	if (time_us > present_us())
		die(EXIT_USAGE, "--%s '%.60s': %s is in the future", name, text,
		    as_moment(time_us));
	return time_us;
}

struct period period_of(const struct invocation *invocation)
{
	const char *const *options = invocation->options;
	struct period period;

	if (options[OPTION_AT] && (options[OPTION_SINCE] || options[OPTION_UNTIL]))
		die(EXIT_USAGE, "--at is one moment, so it does not go with --since or --until");

	period.at_us = past_time_given("at", options[OPTION_AT]);
	period.since_us = past_time_given("since", options[OPTION_SINCE]);
	period.until_us = time_given("until", options[OPTION_UNTIL], period.since_us);
	period.until_us = MIN(period.until_us, present_us());
	if (period.until_us && period.until_us < period.since_us)
		die(EXIT_USAGE, "--until, %s, is before --since, %s", as_moment(period.until_us),
		    as_moment(period.since_us));
	return period;
}

struct period period_around(int64_t time_us, int64_t reach_us)
{
	return (struct period){ .since_us = MAX(time_us - reach_us, 1),
				.until_us = MIN(time_us + reach_us, present_us()) };
}

struct period period_in(json_object *answer)
{
	return (struct period){ .since_us = time_of(answer, "since"),
				.until_us = time_of(answer, "until") };
}

char *take_time_words(int argc, char *const *argv)
{
	static char **kept; /* until the command ends */
	static size_t kept_count;
	CLEANUP(freep) char *words = must(strdup(optarg));
	int last = MIN(argc, optind + TIME_WORDS_MAX);
	char *time = NULL;

	for (int next = optind; next < last && strncmp(argv[next], "--", 2) != 0; next++) {
		char *longer = format("%s %s", words, argv[next]);

		free(words);
		words = longer;
		if (parse_moment(words, present_us(), 0).is_time) {
			free(time);
			time = must(strdup(words));
			optind = next + 1;
		}
	}
	if (time)
		*APPEND(kept, kept_count) = time;
	return time ?: optarg;
}

int64_t length_of_gaps(json_object *gaps)
{
	int64_t length_us = 0;
	json_object *gap;

	for_each_row(gap, gaps)
		length_us += time_of(gap, "until") - time_of(gap, "since");
	return length_us;
}

static void print_gaps(json_object *gaps, int64_t beside_us)
{
	json_object *gap;

	if (length_of(gaps) > GAPS_NAMED) {
		printf("No history for %s, in %zu gaps; rdmascope history lists them.\n",
		       as_length(length_of_gaps(gaps)), length_of(gaps));
		return;
	}
	for_each_row(gap, gaps)
		printf("No history from %s.\n", as_episode(gap, beside_us));
}

void print_at(int64_t at_us)
{
	printf("At %s, %s ago:\n", as_moment(at_us), as_length(present_us() - at_us));
}

void print_period(json_object *answer)
{
	struct period period = period_in(answer);
	int64_t at_us = time_of(answer, "at");

	if (at_us) {
		print_at(at_us);
	} else if (period.until_us) {
		printf("From %s:\n", as_stretch(period.since_us, period.until_us));
		/* A verdict has them among its reasons. */
		if (!field(answer, "blind"))
			print_gaps(field(answer, "gaps"), period.until_us);
	}
}
