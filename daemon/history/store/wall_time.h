/* SPDX-License-Identifier: GPL-2.0 */
/* Times of the wall clock, in milliseconds since 1970, as the API takes and gives them. */
#ifndef RDMASCOPE_STORE_WALL_TIME_H
#define RDMASCOPE_STORE_WALL_TIME_H

#include "export/json.h"

/* The last of the year 9999. */
#define TIME_MAX_MS INT64_C(253402300799999)

/* Seconds, with or without a fraction. */
bool parse_seconds(const char *text, int64_t *ms);

/* Those, or RFC 3339. */
bool parse_wall_time(const char *text, int64_t *time_ms);

struct amount wall_time_text(int64_t time_ms);
json_object *json_wall_time(int64_t time_ms);

#endif
