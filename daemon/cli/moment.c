// SPDX-License-Identifier: GPL-2.0
/* Finds the time that a text means. */
#include "cli/moment.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "cli/spelling.h"

#define LAST_SECOND 253402300799.0 /* of the year 9999 */
#define EXAMPLES "try 02:14, 'yesterday 23:50', '2027-01-03 02:14:05' or -10m"

static struct moment PRINTF(2) mistaken(bool is_time, const char *template, ...)
{
	struct moment moment = { .is_time = is_time };
	va_list arguments;

	va_start(arguments, template);
	vsnprintf(moment.mistake, sizeof(moment.mistake), template, arguments);
	va_end(arguments);
	return moment;
}

static struct moment moment_at(int64_t base_us, double seconds)
{
	double sum = (double)base_us / US_PER_SEC + seconds;

	if (sum < 0 || sum > LAST_SECOND)
		return mistaken(true, sum < 0 ? "that is before 1970" : "that is after 9999");
	return (struct moment){ base_us + llround(seconds * US_PER_SEC), .is_time = true };
}

/* A length alone, as in `--since 10m`, can only point back. Returns whether it is one. */
static bool read_relative(const char *text, int64_t now_us, struct moment *moment)
{
	const char *from_now = skip_word(text, "now"), *sign = skip_spaces(from_now ?: text);
	bool has_sign = *sign && strchr("+-@", *sign);
	struct span span = parse_span(sign + has_sign);
	const char *ago = span.rest && !has_sign ? skip_word(span.rest, "ago") : NULL;
	const char *left = span.rest && !has_sign ? skip_word(span.rest, "left") : NULL;

	if (from_now && !*sign) {
		*moment = moment_at(now_us, 0);
		return true;
	}
	if (!span.rest || *skip_spaces(ago ?: left ?: span.rest))
		return false;

	if (!span.has_unit && !has_sign && !ago && !left)
		*moment = mistaken(false, "a number alone could be anything; write 02:14 for a "
					  "time of day, -10m for ten minutes ago, or @SECONDS");
	else if (span.says_m)
		*moment = mistaken(true, "a capital M could be minutes or months; write 'min' or "
					 "'months'");
	else if (*sign == '@')
		*moment = moment_at(0, span.seconds);
	else
		*moment = moment_at(now_us, *sign == '+' || left ? span.seconds : -span.seconds);
	return true;
}

static bool is_same_day(const struct tm *a, const struct tm *b)
{
	return a->tm_year == b->tm_year && a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday;
}

/* mktime() moves a time that does not exist to one that does. Returns -1 for those. */
static time_t time_in_season(const struct tm *wanted, int is_summer)
{
	struct tm parts = *wanted;
	time_t seconds;

	parts.tm_isdst = is_summer;
	seconds = mktime(&parts);
	return is_same_day(&parts, wanted) && parts.tm_hour == wanted->tm_hour &&
			       parts.tm_min == wanted->tm_min ?
		       seconds :
		       -1;
}

struct label {
	char text[32];
};

static struct label label_of(const char *form, const struct tm *parts)
{
	struct label label;

	strftime(label.text, sizeof(label.text), form, parts);
	return label;
}

static struct label offset_at(time_t seconds)
{
	return label_of("%z", localtime_r(&seconds, &(struct tm){}));
}

static struct moment on_the_clock(const struct spelling *spelling, const struct tm *day, time_t now)
{
	time_t winter = time_in_season(day, 0), summer = time_in_season(day, 1);
	time_t first = MIN(winter, summer), last = MAX(winter, summer);
	struct tm any = *day;

	any.tm_isdst = -1;
	/* In some zones a day may begin at one o'clock. */
	if (!(spelling->pieces & PIECE_CLOCK))
		return moment_at(0, (double)(first < 0 ? mktime(&any) : first));
	if (spelling->pieces & PIECE_SEASON) {
		any.tm_isdst = spelling->parts.tm_isdst;
		first = last = mktime(&any);
	} else if (last < 0 && day->tm_year >= 70) {
		return mistaken(true, "there was no %s, as the clocks went forward",
				label_of("%R on %F", day).text);
	}

	if (first >= 0 && first != last && last <= now)
		return mistaken(true,
				"%s came twice, as the clocks went back; add %s for the "
				"first or %s for the second",
				label_of("%R on %F", day).text, offset_at(first).text,
				offset_at(last).text);
	return moment_at(spelling->fraction_us, (double)(first < 0 ? last : first));
}

/* The day that was written, or so many days, weeks or years before the nearest that fits. */
static struct tm day_of(const struct spelling *spelling, const struct tm *today, int back)
{
	struct tm day = spelling->parts;

	if (!(spelling->pieces & PIECE_YEAR))
		day.tm_year = today->tm_year - (spelling->pieces & PIECE_DAY ? back : 0);
	if (spelling->pieces & PIECE_DAY)
		return day;

	if (spelling->pieces & PIECE_DAYS_BACK)
		back = spelling->days_back;
	else if (spelling->pieces & PIECE_WEEKDAY)
		back = (today->tm_wday - spelling->weekday + 7) % 7 + 7 * back;
	day.tm_mon = today->tm_mon;
	day.tm_mday = today->tm_mday - back;
	timegm(&day);
	return day;
}

static struct moment on_the_day(const struct spelling *spelling, struct tm day, time_t now)
{
	struct tm real = day;

	timegm(&real);
	if (!is_same_day(&real, &day))
		return mistaken(true, "%s has no day %d", label_of("%B %Y", &day).text,
				day.tm_mday);
	if ((spelling->pieces & PIECE_WEEKDAY) && real.tm_wday != spelling->weekday)
		return mistaken(true, "%s", label_of("%F is a %A", &real).text);
	return on_the_clock(spelling, &real, now);
}

static struct moment in_the_calendar(const struct spelling *spelling, int64_t now_us,
				     int64_t after_us)
{
	time_t now = now_us / US_PER_SEC;
	struct tm today, day;
	struct moment nearest, earlier;

	localtime_r(&now, &today);
	day = day_of(spelling, &today, 0);
	nearest = on_the_day(spelling, day, now);
	if (spelling->pieces & (PIECE_YEAR | PIECE_DAYS_BACK))
		return nearest;

	/* One that is mistaken has no time, and is ahead if its place on the clock is. */
	if (*nearest.mistake ? timegm(&day) <= now + today.tm_gmtoff : nearest.time_us <= now_us)
		return nearest;
	earlier = on_the_day(spelling, day_of(spelling, &today, 1), now);
	return !*earlier.mistake && earlier.time_us < after_us ? nearest : earlier;
}

static void set_zone(const char *zone)
{
	if (zone)
		setenv("TZ", zone, true);
	else
		unsetenv("TZ");
	tzset();
}

static struct moment in_its_zone(const struct spelling *spelling, int64_t now_us, int64_t after_us)
{
	const char *local = getenv("TZ");
	CLEANUP(freep) char *saved = local ? must(strdup(local)) : NULL;
	struct moment moment;

	set_zone(spelling->pieces & PIECE_ZONE ? spelling->zone : saved);
	moment = in_the_calendar(spelling, now_us, after_us);
	set_zone(saved);
	return moment;
}

static struct moment not_understood(const char *rest, const struct spelling *spelling)
{
	static const char *const guesses[][2] = {
		{ "+([0-9])[/.]+([0-9])?([/.]*)", "could be day or month first; write YYYY-MM-DD" },
		{ "+([0-9])-+([0-9])-+([0-9])*", "is no date, or a second one; write YYYY-MM-DD" },
		{ "+([0-9]):*", "is no time of day from 00:00 to 23:59:59, or a second one" },
		{ "+([[:alpha:]])/*", "is no time zone that this machine knows" },
	};
	CLEANUP(freep) char *word = must(strndup(rest, MIN(strcspn(rest, " \t"), 40)));

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		if (!fnmatch(guesses[i][0], word, FNM_EXTMATCH))
			return mistaken(false, "'%s' %s", word, guesses[i][1]);
	if ((spelling->pieces & PIECE_CLOCK) &&
	    !fnmatch("[A-Z]?(?)[A-Z]T", word, FNM_EXTMATCH | FNM_CASEFOLD))
		return mistaken(false,
				"'%s' is not this machine's time zone; write UTC, an offset "
				"such as +02:00, or a name such as Europe/Berlin",
				word);
	return mistaken(false, "cannot make out '%s'; " EXAMPLES, word);
}

struct moment parse_moment(const char *text, int64_t now_us, int64_t after_us)
{
	struct spelling spelling;
	struct moment moment;
	struct span span;
	const char *rest;

	text = skip_spaces(text);
	if (read_relative(text, now_us, &moment))
		return moment;

	rest = read_spelling(text, &spelling);
	span = parse_span(text + (*text == '-' || *text == '+'));
	/* In "10 minits ago" the fault is not with the 10. */
	if (rest && span.rest && (span.has_unit || isalpha((unsigned char)*span.rest)))
		return not_understood(*span.rest ? span.rest : rest, &spelling);
	if (rest)
		return not_understood(rest, &spelling);
	if (!(spelling.pieces & ~(PIECE_ZONE | PIECE_SEASON)))
		return mistaken(false, "it names no day and no time; " EXAMPLES);
	return in_its_zone(&spelling, now_us, after_us);
}
