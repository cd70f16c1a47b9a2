// SPDX-License-Identifier: GPL-2.0
#include "cli/when.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

int64_t present_us(void)
{
	static struct timespec now;

	if (!now.tv_sec)
		clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * US_PER_SEC + now.tv_nsec / (int64_t)NS_PER_US;
}

static int64_t parse_time(json_object *value)
{
	struct tm parts = {};
	const char *fraction =
		value ? strptime(json_object_get_string(value), "%FT%T", &parts) : NULL;

	if (!fraction)
		return 0;
	return timegm(&parts) * US_PER_SEC +
	       (*fraction == '.' ? llround(strtod(fraction, NULL) * US_PER_SEC) : 0);
}

int64_t time_of(json_object *object, const char *key)
{
	return parse_time(field(object, key));
}

int64_t end_of(json_object *row, int64_t limit_us)
{
	int64_t until_us = time_of(row, "until");

	return until_us ? MIN(until_us, limit_us) : limit_us;
}

static struct tm local_parts(int64_t time_us)
{
	time_t seconds = time_us / US_PER_SEC;
	struct tm parts = {};

	localtime_r(&seconds, &parts);
	return parts;
}

const char *as_time(const char *form, int64_t time_us)
{
	struct tm parts = local_parts(time_us);
	char text[64] = "";

	strftime(text, sizeof(text), form, &parts);
	return as_text("%s", text);
}

const char *as_local_time(json_object *value)
{
	int64_t time_us = parse_time(value);

	if (!value)
		return UNKNOWN;
	return as_text("%s.%03" PRId64, as_time("%T", time_us), time_us % US_PER_SEC / 1000);
}

const char *as_moment(int64_t time_us)
{
	return as_time("%a %F %T %Z", time_us);
}

bool share_a_day(int64_t first_us, int64_t second_us)
{
	struct tm first = local_parts(first_us), second = local_parts(second_us);

	return first.tm_year == second.tm_year && first.tm_yday == second.tm_yday;
}

const char *as_clock(int64_t time_us, int64_t beside_us)
{
	return as_time(share_a_day(time_us, beside_us) ? "%T" : "%b %-d %T", time_us);
}

const char *as_length(int64_t length_us)
{
	static const struct {
		int64_t seconds;
		const char *name;
	} units[] = { { 86400, "d" }, { 3600, "h" }, { 60, "min" }, { 1, "s" } };
	int64_t seconds = (MAX(length_us, 0) + US_PER_SEC / 2) / US_PER_SEC, rest;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && seconds < units[i].seconds)
		i++;
	rest = i + 1 < ARRAY_SIZE(units) ? seconds % units[i].seconds / units[i + 1].seconds : 0;
	if (!rest)
		return as_text("%" PRId64 " %s", seconds / units[i].seconds, units[i].name);
	return as_text("%" PRId64 " %s %" PRId64 " %s", seconds / units[i].seconds, units[i].name,
		       rest, units[i + 1].name);
}

const char *as_stretch(int64_t since_us, int64_t until_us)
{
	bool same_season = local_parts(since_us).tm_gmtoff == local_parts(until_us).tm_gmtoff;

	return as_text(
		"%s to %s (%s)", same_season ? as_time("%a %F %T", since_us) : as_moment(since_us),
		share_a_day(since_us, until_us) ? as_time("%T %Z", until_us) : as_moment(until_us),
		as_length(until_us - since_us));
}

bool was_cut_off(json_object *finding)
{
	return flag_of(finding, "cut_off");
}

const char *as_episode(json_object *row, int64_t beside_us)
{
	int64_t since_us = time_of(row, "since"), end_us = end_of(row, present_us());

	if (!field(row, "until"))
		return as_text("since %s (%s, and still open)", as_clock(since_us, beside_us),
			       as_length(end_us - since_us));
	return as_text("%s to %s (%s%s)", as_clock(since_us, beside_us), as_clock(end_us, since_us),
		       as_length(end_us - since_us),
		       was_cut_off(row) ? ", and then history breaks off" : "");
}

char *with_local_times(const char *sentence)
{
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	while (*sentence) {
		struct tm parts = {};
		const char *rest = isdigit((unsigned char)*sentence) ?
					   strptime(sentence, "%FT%TZ", &parts) :
					   NULL;

		if (rest)
			fputs(as_clock(timegm(&parts) * US_PER_SEC, present_us()), out);
		else
			fputc(*sentence, out);
		sentence = rest ?: sentence + 1;
	}
	fclose(out);
	return text;
}

const char *as_count(size_t count, const char *thing)
{
	return count ? as_text("%zu %s%s", count, thing, count == 1 ? "" : "s") :
		       as_text("no %ss", thing);
}

static int64_t tick_step_us(int64_t length_us, unsigned int at_most)
{
	static const int64_t steps_s[] = { 1,	2,   5,	   10,	 15,   30,    60,    120,  300,
					   600, 900, 1800, 3600, 7200, 10800, 21600, 43200 };

	for (size_t i = 0; i < ARRAY_SIZE(steps_s); i++)
		if (steps_s[i] * US_PER_SEC * at_most > length_us)
			return steps_s[i] * US_PER_SEC;
	return (length_us / at_most / US_PER_DAY + 1) * US_PER_DAY;
}

struct ticks ticks_between(int64_t since_us, int64_t until_us, unsigned int at_most)
{
	int64_t step_us = tick_step_us(until_us - since_us, MIN(at_most, TICKS_MAX));
	int64_t offset_us = local_parts(since_us).tm_gmtoff * US_PER_SEC;
	struct ticks ticks = { .form = step_us < US_PER_MIN		      ? "%T" :
				       step_us >= US_PER_DAY		      ? "%b %-d" :
				       until_us - since_us > 23 * US_PER_HOUR ? "%a %R" :
										"%R" };

	for (int64_t time_us = roundup(since_us + offset_us, step_us) - offset_us;
	     time_us <= until_us && ticks.count < TICKS_MAX; time_us += step_us)
		ticks.times_us[ticks.count++] = time_us;
	return ticks;
}
