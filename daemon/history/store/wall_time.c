// SPDX-License-Identifier: GPL-2.0
#include "history/store/wall_time.h"

#include <ctype.h>
#include <time.h>

#include "history/store/format.h"

/* Digits beyond the millisecond are passed over. */
static const char *add_fraction(const char *text, int64_t *ms)
{
	if (*text != '.' || !isdigit((unsigned char)text[1]))
		return text;
	for (int64_t unit = MS_PER_SEC / 10; isdigit((unsigned char)*++text); unit /= 10)
		*ms += (*text - '0') * unit;
	return text;
}

bool parse_seconds(const char *text, int64_t *ms)
{
	char *rest;
	uint64_t seconds = strtoull(text, &rest, 10);

	if (!isdigit((unsigned char)*text) || seconds > TIME_MAX_MS / MS_PER_SEC)
		return false;
	*ms = (int64_t)seconds * MS_PER_SEC;
	return !*add_fraction(rest, ms);
}

bool parse_wall_time(const char *text, int64_t *time_ms)
{
	CLEANUP(freep) char *copy = must(strdup(text));
	struct tm parts = {}, zone = {};
	char *rest;
	int day;

	if (parse_seconds(text, time_ms))
		return true;

	for (rest = copy; *rest; rest++)
		*rest = (char)toupper((unsigned char)*rest);
	rest = strptime(copy, "%Y-%m-%d", &parts);
	rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%T", &parts) : NULL;
	if (!rest)
		return false;

	/* timegm() would take 30 February for a day in March. */
	day = parts.tm_mday;
	parts.tm_sec = MIN(parts.tm_sec, 59);
	*time_ms = timegm(&parts) * MS_PER_SEC;
	rest = (char *)add_fraction(rest, time_ms);

	/* A plus that was not escaped in the URL has become a space. */
	if (*rest == ' ' && isdigit((unsigned char)rest[1]))
		*rest = '+';
	rest = strptime(rest, "%z", &zone);
	*time_ms = MAX(*time_ms - zone.tm_gmtoff * MS_PER_SEC, 0);
	return rest && !*rest && day == parts.tm_mday && *time_ms <= TIME_MAX_MS;
}

struct amount wall_time_text(int64_t time_ms)
{
	int64_t shown_ms = MIN(MAX(time_ms, 0), TIME_MAX_MS);
	time_t seconds = shown_ms / MS_PER_SEC;
	struct amount time;
	struct tm parts;
	size_t length = strftime(time.text, sizeof(time.text), "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(time.text + length, sizeof(time.text) - length, ".%03d000Z",
		 (int)(shown_ms % MS_PER_SEC));
	return time;
}

json_object *json_wall_time(int64_t time_ms)
{
	return json_text(wall_time_text(time_ms).text);
}
