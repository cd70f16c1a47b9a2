/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_CLI_TABLE_H
#define RDMASCOPE_CLI_TABLE_H

#include <libsmartcols.h>

#include "cli/cli.h"
#include "cli/fields.h"

#define STRINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A heading that begins with '>' aligns right. A column that stays empty is left out. */
#define TABLE(...) table_new(STRINGS(__VA_ARGS__))
#define ROW(table, ...) table_add(table, STRINGS(__VA_ARGS__))

struct libscols_table *table_new(const char *const *headings);
void table_add(struct libscols_table *table, const char *const *cells);

/* Prints the table, unless it has no rows, and frees it. Returns whether it had any. */
bool table_print(struct libscols_table *table);
bool table_print_apart(struct libscols_table *table); /* after an empty line */

bool matches_any(const char *name, const char *const *globs);

/* When a counter's rate was highest in a range, or "" if it never grew. */
const char *as_peak_time(json_object *counter, int64_t beside_us);

/*
 * Prints a port's counters and gauges whose names match one of the globs, and how to clear a full
 * one. With hide_zeros those that never moved are only counted.
 */
void print_counters(json_object *port, const char *const *globs, bool hide_zeros);

/* Says so if the answer's list was cut short or is empty. */
void explain_list(const struct invocation *invocation, json_object *answer, const char *things);

#endif
