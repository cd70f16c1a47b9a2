// SPDX-License-Identifier: GPL-2.0
/* Each spelling, against what GNU date makes of the same time written out in full. */
/* NOLINTBEGIN(bugprone-suspicious-include): unit tests are linked with the model only */
#include "cli/moment.c"
#include "cli/span.c"
#include "cli/spelling.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "kselftest_harness.h"

#define BERLIN "Europe/Berlin"
#define MONDAY "2027-01-04 03:00"
#define AFTER_SPRING "2027-03-28 04:00" /* 02:00 became 03:00 */
#define AFTER_AUTUMN "2026-10-25 04:00" /* 03:00 became 02:00 */

struct example {
	const char *text;
	const char *meaning; /* for date; NULL if that is the text itself */
	const char *now;     /* NULL for MONDAY */
	const char *zone;    /* NULL for BERLIN */
};

static int64_t by_date(const char *text)
{
	CLEANUP(freep) char *command = format("date -d '%s' +%%s%%6N", text);
	FILE *date = must(popen(command, "r")); /* NOLINT(cert-env33-c) */
	char digits[32];
	int64_t time_us = fgets(digits, sizeof(digits), date) ? strtoll(digits, NULL, 10) : -1;

	return pclose(date) ? -1 : time_us;
}

static struct moment parse(const struct example *example, const char *after)
{
	setenv("TZ", example->zone ?: BERLIN, true);
	return parse_moment(example->text, by_date(example->now ?: MONDAY),
			    after ? by_date(after) : 0);
}

static const struct example times[] = {
	{ "2027-01-03 02:14:05" },
	{ "2027-01-03 02:14" },
	{ "2027-01-03" },
	{ "27-01-03 02:14" },
	{ "2027/1/3 2:14" },
	{ "2027-01-03T02:14:05.123456Z" },
	{ "2027-01-03t02:14:05,5z" },
	{ "2027-01-03T02:14:05+05:30" },
	{ "2027-01-03T02:14:05-0800" },
	{ "2027-01-03 02:14 +02" },
	{ "2027-01-03 02:14 UTC" },
	{ "2027-01-03 02:14 utc+2" },
	{ "Sun 2027-01-03 02:14:05 CET" },
	{ "Sun Jan  3 02:14:05 UTC 2027" },
	{ "Sun, 03 Jan 2027 02:14:05 +0100" },
	{ "2026-07-01 12:00" },
	{ "2024-02-29 12:00" },
	{ "@1700000000" },
	{ "@1700000000.25" },
	{ "2027-01-03 02:14 asia/KOLKATA", "2027-01-03 02:14 +0530" },

	{ "now", MONDAY },
	{ " NOW ", MONDAY },
	{ "-10m", "2027-01-04 02:50" },
	{ "10m", "2027-01-04 02:50" },
	{ "now-10m", "2027-01-04 02:50" },
	{ "-600", "2027-01-04 02:50" },
	{ "10 min ago", "2027-01-04 02:50" },
	{ "  10   MINUTES   Ago", "2027-01-04 02:50" },
	{ "1h 30min ago", "2027-01-04 01:30" },
	{ "-1h30m", "2027-01-04 01:30" },
	{ "- 1.5 h", "2027-01-04 01:30" },
	{ "1 week 2 days ago", "2026-12-26 03:00" },
	{ "-1500ms", "2027-01-04 02:59:58.5" },
	{ "+5min", "2027-01-04 03:05" },
	{ "5min left", "2027-01-04 03:05" },

	{ "today", "2027-01-04" },
	{ "Yesterday", "2027-01-03" },
	{ "tomorrow", "2027-01-05" },
	{ "yesterday 02:14", "2027-01-03 02:14" },
	{ "02:14 yesterday", "2027-01-03 02:14" },
	{ "yesterday at 11pm", "2027-01-03 23:00" },
	{ "yesterday", "2026-12-31", "2027-01-01 00:30" },
	{ "today UTC", "2027-01-03 00:00 UTC", "2027-01-04 00:30" },
	{ "today 23:50", "2027-01-04 23:50" },

	/* What leaves the day open is the latest such time. */
	{ "02:14", "2027-01-04 02:14" },
	{ "2:14:05.5", "2027-01-04 02:14:05.5" },
	{ "12:14 AM", "2027-01-04 00:14" },
	{ "03:00", MONDAY },
	{ "03:00:01", "2027-01-03 03:00:01" },
	{ "23:50", "2027-01-03 23:50" },
	{ "02:14 UTC", "2027-01-03 02:14 UTC" },
	{ "01:14Z", "2027-01-04 01:14 UTC" },
	{ "monday", "2027-01-04" },
	{ "Mon 23:50", "2026-12-28 23:50" },
	{ "FRI 23:50", "2027-01-01 23:50" },
	{ "Jan 03 02:14:05", "2027-01-03 02:14:05" },
	{ "dec 31 23:50", "2026-12-31 23:50" },
	{ "Thu Dec 31 23:50", "2026-12-31 23:50" },

	/* A day is not always 24 hours. */
	{ "yesterday 04:00", "2027-03-27 04:00", AFTER_SPRING },
	{ "23:50", "2027-03-27 23:50", AFTER_SPRING },
	{ "-2h", "2027-03-28 01:00", AFTER_SPRING },
	{ "02:30", "2027-03-27 02:30", "2027-03-28 01:00" },
	{ "02:30 CEST", "2026-10-25 02:30 +0200", AFTER_AUTUMN },
	{ "02:30 cet", "2026-10-25 02:30 +0100", AFTER_AUTUMN },
	{ "02:30 +0200", "2026-10-25 02:30 +0200", AFTER_AUTUMN },
	{ "02:30", "2026-10-25 02:30 +0200", "2026-10-25 02:10 +0100" },
	{ "2026-09-06", "2026-09-06 01:00", NULL, "America/Santiago" },
	{ "2027-01-03 02:14", NULL, NULL, "Australia/Lord_Howe" },
	{ "2027-01-03 02:14", NULL, NULL, "Europe/Dublin" },
	{ "2027-01-03 02:14", NULL, NULL, "UTC" },
};

TEST(a_spelling_means_what_date_says)
{
	for (const struct example *example = times; example < times + ARRAY_SIZE(times);
	     example++) {
		struct moment moment = parse(example, NULL);

		EXPECT_STREQ("", moment.mistake);
		EXPECT_EQ(by_date(example->meaning ?: example->text), moment.time_us)
		TH_LOG("'%s'", example->text);
	}
}

TEST(the_end_of_a_range_is_not_put_before_its_start)
{
	struct moment ahead = parse(&(struct example){ "04:00" }, "2027-01-04 02:00");
	struct moment behind = parse(&(struct example){ "23:55" }, "2027-01-03 23:50");

	EXPECT_EQ(by_date("2027-01-04 04:00"), ahead.time_us);
	EXPECT_EQ(by_date("2027-01-03 23:55"), behind.time_us);
}

/* Here the meaning is a part of the message. */
static const struct example mistakes[] = {
	{ "02:30", "no 02:30 on 2027-03-28", AFTER_SPRING },
	{ "02:30", "add +0200 for the first or +0100", AFTER_AUTUMN },
	{ "2027-02-29", "February 2027 has no day 29" },
	{ "Mon 2027-01-03", "2027-01-03 is a Sunday" },
	{ "2027-13-01", "'2027-13-01' is no date" },
	{ "03/01/2027", "day or month first" },
	{ "3.1.2027", "day or month first" },
	{ "24:00", "'24:00' is no time of day" },
	{ "02:60", "'02:60' is no time of day" },
	{ "02:14:61", "'02:14:61' is no time of day" },
	{ "02:14 02:15", "a second one" },
	{ "yesterday 2027-01-03", "a second one" },
	{ "0214", "a number alone" },
	{ "1700000000", "@SECONDS" },
	{ "yesterday 0214", "'0214'" },
	{ "-10M", "minutes or months" },
	{ "10 minits ago", "'minits'" },
	{ "1h 30 ago", "'30'" },
	{ "yesturday", "'yesturday'" },
	{ "02:14 IST", "'IST' is not this machine's time zone" },
	{ "02:14 Europe/Atlantis", "no time zone" },
	{ "02:14 America/Argentina", "no time zone" },
	{ "02:14 +25", "'+25'" },
	{ "UTC", "no day and no time" },
	{ " ", "no day and no time" },
	{ "1969-12-31 12:00", "before 1970" },
	{ "-100y", "before 1970" },
	{ "@99999999999999999999", "after 9999" },
	{ "-1e3s", "cannot make out" },
	{ "-inf", "cannot make out" },
};

TEST(a_mistake_is_named)
{
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		struct moment moment = parse(&mistakes[i], NULL);

		EXPECT_TRUE(strstr(moment.mistake, mistakes[i].meaning))
		TH_LOG("'%s': %s", mistakes[i].text, moment.mistake);
	}
}

TEST_HARNESS_MAIN
