// SPDX-License-Identifier: GPL-2.0
/* Lengths of time, in the units of systemd.time(7). */
#include <ctype.h>
#include <string.h>

#include "cli/moment.h"

#define DAY_S 86400.0
#define YEAR_S (365.25 * DAY_S)

static const struct {
	const char *names;
	double seconds;
} units[] = {
	{ "us|usec|µs|μs", 1e-6 },	    { "ms|msec", 1e-3 },
	{ "s|sec|secs|second|seconds", 1 }, { "m|min|mins|minute|minutes", 60 },
	{ "h|hr|hrs|hour|hours", 3600 },    { "d|day|days", DAY_S },
	{ "w|week|weeks", 7 * DAY_S },	    { "month|months", YEAR_S / 12 },
	{ "y|year|years", YEAR_S },
};

const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\n,");
}

const char *skip_word(const char *text, const char *words)
{
	while (*words) {
		size_t length = strcspn(words, "|");

		if (!strncasecmp(text, words, length) && !isalpha((unsigned char)text[length]))
			return text + length;
		words += length + !!words[length];
	}
	return NULL;
}

/* Adds a number and its unit. Only a number that stands alone may lack one. */
static bool add_part(struct span *span, const char *text)
{
	char *end;
	double number = strtod(text, &end);
	const char *unit = end + strspn(end, " \t");

	if (end == text || end != text + strspn(text, "0123456789."))
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		const char *rest = skip_word(unit, units[i].names);

		if (!rest)
			continue;
		span->seconds += number * units[i].seconds;
		span->has_unit = true;
		span->says_m |= *unit == 'M' && rest == unit + 1;
		span->rest = skip_spaces(rest);
		return true;
	}

	if (!span->rest)
		*span = (struct span){ .seconds = number, .rest = unit };
	return false;
}

struct span parse_span(const char *text)
{
	struct span span = {};

	for (text = skip_spaces(text); add_part(&span, text);)
		text = span.rest;
	return span;
}
