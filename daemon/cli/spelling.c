// SPDX-License-Identifier: GPL-2.0
#include "cli/spelling.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>

#define ZONE_DIRECTORY "/usr/share/zoneinfo/"
#define DIGITS "0123456789"

/* Each returns what follows its piece, or NULL. It may write to the spelling either way. */
typedef const char *piece_reader(const char *text, struct spelling *spelling);

/* strptime() is content with the start of a word, or of a number. */
static const char *read_format(const char *text, const char *form, struct tm *parts)
{
	const char *rest = strptime(text, form, parts);

	if (!rest || isdigit((unsigned char)*rest) || *rest == ':')
		return NULL;
	return isalpha((unsigned char)rest[-1]) && isalpha((unsigned char)*rest) ? NULL : rest;
}

static const char *read_date(const char *text, struct spelling *spelling)
{
	static const char *const forms[][2] = { { "%y-%m-%d", "%Y-%m-%d" }, { NULL, "%Y/%m/%d" } };
	size_t digits = strspn(text, DIGITS);
	const char *form =
		digits == 2 || digits == 4 ? forms[text[digits] == '/'][digits == 4] : NULL;
	const char *rest = form ? read_format(text, form, &spelling->parts) : NULL;

	spelling->pieces = PIECE_YEAR | PIECE_DAY;
	return rest && toupper((unsigned char)*rest) == 'T' && isdigit((unsigned char)rest[1]) ?
		       rest + 1 :
		       rest;
}

static const char *read_month_and_day(const char *text, struct spelling *spelling)
{
	spelling->pieces = PIECE_DAY;
	return read_format(text, isdigit((unsigned char)*text) ? "%d %b" : "%b %d",
			   &spelling->parts);
}

static const char *read_year(const char *text, struct spelling *spelling)
{
	spelling->pieces = PIECE_YEAR;
	return strspn(text, DIGITS) == 4 && strchr(" ,", text[4]) ?
		       read_format(text, "%Y", &spelling->parts) :
		       NULL;
}

static const char *read_day_word(const char *text, struct spelling *spelling)
{
	static const char *const words[] = { "tomorrow", "today", "yesterday" };
	const char *rest = NULL;

	spelling->pieces = PIECE_DAYS_BACK;
	for (int i = 0; !rest && i < (int)ARRAY_SIZE(words); i++) {
		rest = skip_word(text, words[i]);
		spelling->days_back = i - 1;
	}
	return rest;
}

static const char *read_weekday(const char *text, struct spelling *spelling)
{
	struct tm parts = {};
	const char *rest = strptime(text, "%a", &parts);

	spelling->pieces = PIECE_WEEKDAY;
	spelling->weekday = parts.tm_wday;
	return rest && !isalpha((unsigned char)*rest) ? rest : NULL;
}

static const char *read_fraction(const char *text, struct spelling *spelling)
{
	int64_t worth_us = US_PER_SEC;

	if (!*text || !strchr(".,", *text) || !isdigit((unsigned char)text[1]))
		return text;
	for (text++; isdigit((unsigned char)*text); text++)
		spelling->fraction_us += (*text - '0') * (worth_us /= 10);
	return text;
}

static const char *read_clock(const char *text, struct spelling *spelling)
{
	static const char *const forms[] = { "%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S",
					     "%H:%M" };

	spelling->pieces = PIECE_CLOCK;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct tm parts = spelling->parts;
		const char *rest = read_format(text, forms[i], &parts);

		if (!rest || parts.tm_sec > 59)
			continue;
		spelling->parts = parts;
		return strstr(forms[i], "%S") ? read_fraction(rest, spelling) : rest;
	}
	return NULL;
}

/* Z, UTC, +02, -0530, +02:00 and UTC+2. strptime() wants two digits for the hour. */
static const char *read_offset(const char *text, struct spelling *spelling)
{
	const char *rest = skip_word(text, "utc|gmt|z"), *sign = skip_spaces(rest ?: text);
	struct tm parts = {};
	long minutes;

	if (*sign == '+' || *sign == '-') {
		bool is_short = strspn(sign + 1, DIGITS) == 1;
		CLEANUP(freep)
		char *padded = format("%c%s%s", *sign, is_short ? "0" : "", sign + 1);
		const char *end = read_format(padded, "%z", &parts);

		rest = end ? sign + (end - padded) - is_short : NULL;
	}

	/* TZ counts westwards. */
	minutes = labs(parts.tm_gmtoff) / 60;
	snprintf(spelling->zone, sizeof(spelling->zone), "UTC%c%ld:%02ld",
		 parts.tm_gmtoff > 0 ? '-' : '+', minutes / 60, minutes % 60);
	spelling->pieces = PIECE_ZONE;
	return minutes < 24L * 60 ? rest : NULL;
}

/* Elsewhere the same letters name other zones, so only the local zone's are taken. */
static const char *read_season(const char *text, struct spelling *spelling)
{
	const char *winter = skip_word(text, tzname[0]);

	spelling->pieces = PIECE_SEASON;
	spelling->parts.tm_isdst = !winter;
	return winter ?: skip_word(text, tzname[1]);
}

/* Europe/Berlin, in any letter case. libc would take a name that it lacks for UTC. */
static const char *read_zone_name(const char *text, struct spelling *spelling)
{
	char pattern[sizeof(ZONE_DIRECTORY) + (size_t)4 * NAME_MAX] = ZONE_DIRECTORY;
	size_t length = 0;
	bool exists;
	glob_t found;

	for (; length < NAME_MAX / 2 && text[length]; length++) {
		int letter = (unsigned char)text[length];

		if (!isalnum(letter) && !strchr("/_+-", letter))
			break;
		sprintf(strchr(pattern, '\0'), isalpha(letter) ? "[%c%c]" : "%c", tolower(letter),
			toupper(letter));
	}
	if (!memchr(text, '/', length) || glob(pattern, GLOB_MARK, NULL, &found))
		return NULL;

	exists = strchr(found.gl_pathv[0], '\0')[-1] != '/';
	snprintf(spelling->zone, sizeof(spelling->zone), ":%s", found.gl_pathv[0]);
	spelling->pieces = PIECE_ZONE;
	globfree(&found);
	return exists ? text + length : NULL;
}

static const char *read_filler(const char *text, struct spelling *spelling)
{
	spelling->pieces = 0;
	return skip_word(text, "at");
}

static bool contradicts(unsigned int added, unsigned int pieces)
{
	static const unsigned int rivals[] = { PIECE_ZONE | PIECE_SEASON,
					       PIECE_DAY | PIECE_DAYS_BACK };

	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
		if ((added & rivals[i]) && (pieces & rivals[i]))
			return true;
	/* Four digits with no day before them are as likely a clock without its colon. */
	return (added & pieces) || (added == PIECE_YEAR && !(pieces & PIECE_DAY));
}

static const char *read_piece(const char *text, struct spelling *spelling)
{
	static piece_reader *const readers[] = {
		read_date,    read_clock,  read_month_and_day, read_year,   read_day_word,
		read_weekday, read_offset, read_zone_name,     read_season, read_filler,
	};

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		struct spelling more = *spelling;
		const char *rest = readers[i](text, &more);

		if (!rest || rest == text || contradicts(more.pieces, spelling->pieces))
			continue;
		more.pieces |= spelling->pieces;
		*spelling = more;
		return rest;
	}
	return NULL;
}

const char *read_spelling(const char *text, struct spelling *spelling)
{
	*spelling = (struct spelling){};
	tzset();
	while (*(text = skip_spaces(text))) {
		const char *rest = read_piece(text, spelling);

		if (!rest)
			return text;
		text = rest;
	}
	return NULL;
}
