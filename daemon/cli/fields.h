/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of the daemon's answers, as people read them. What is unknown reads "-". */
#ifndef RDMASCOPE_CLI_FIELDS_H
#define RDMASCOPE_CLI_FIELDS_H

#include <json.h>

#include "util.h"

#define UNKNOWN "-"

/* NULL if it is missing or null, or if the object is. */
json_object *field(json_object *object, const char *key);
const char *text_of(json_object *object, const char *key);
uint64_t number_of(json_object *object, const char *key);
bool flag_of(json_object *object, const char *key);
size_t length_of(json_object *array);

/* For json_object_object_foreach(): the field, or an empty object. */
json_object *members_of(json_object *object, const char *key);

#define for_each_row(row, array)                                                              \
	for (size_t row##_index = 0; row##_index < length_of(array) &&                        \
				     ((row) = json_object_array_get_idx(array, row##_index)); \
	     row##_index++)

/* These take a value that may be NULL. Their results last for the next 15 calls. */
const char *as_text(const char *template, ...) PRINTF(1);
const char *as_bytes(json_object *value);
const char *as_bit_rate(json_object *value, double bits_per_unit);
const char *as_rate(json_object *value);
const char *as_duration(json_object *value, double seconds_per_unit);
const char *as_local_time(json_object *value);
const char *as_pod(json_object *job);
const char *as_user(json_object *uid);
const char *as_access(json_object *region);
const char *as_error(json_object *object);
const char *as_remote_port(json_object *object);
const char *as_peer(json_object *qp);

json_object *counter_of(json_object *row, const char *name);

/* A counter's figures, in its own unit. Only history has a peak and growth. */
const char *as_counter_rate(json_object *rate, const char *name);
const char *counter_rate(json_object *row, const char *name);
const char *counter_peak(json_object *row, const char *name);
const char *counter_growth(json_object *row, const char *name);
const char *counter_total(json_object *row, const char *name);

/* The qualities other than "ok" among a row's counters, or "". */
const char *counter_notes(json_object *row);

#endif
