/* SPDX-License-Identifier: GPL-2.0 */
/* Adds one stored summary of a job to others, field by field. */
#ifndef RDMASCOPE_STORE_SUMMARY_SUM_H
#define RDMASCOPE_STORE_SUMMARY_SUM_H

#include "history/store/document.h"

/*
 * The module's totals outlast the daemon, so a row may start from a base that the same user's
 * earlier rows have counted already. @before is their sum, and may be @sum. Either may be NULL.
 */
void summary_add(json_object *sum, json_object *row, json_object *base, json_object *before);

/* Whether a field says what the job holds at the moment. */
bool summary_is_level(const char *key);

#endif
