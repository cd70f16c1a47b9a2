/* SPDX-License-Identifier: GPL-2.0 */
/* What a column of `top` makes of a row. Unless noted, the argument is a JSON pointer. */
#ifndef RDMASCOPE_CLI_TOP_CELLS_H
#define RDMASCOPE_CLI_TOP_CELLS_H

#include "cli/top.h"

typedef struct cell cell_function(const struct row *row, const char *argument);

/* Of any row. A list reads as its entries, and a count of nothing as nothing. */
cell_function cell_key, cell_text, cell_number, cell_count, cell_size, cell_seconds;

/* The argument is a counter's name. An estimate starts with ~. */
cell_function cell_bit_rate;

/* The argument is an extended glob for the names of counters. */
cell_function cell_rate_sum, cell_rising, cell_time_share;

/* Each of one kind of row. */
cell_function cell_severity, cell_place, cell_cause, cell_parties, cell_link, cell_port_note,
	cell_user, cell_job_note, cell_gpu_jobs, cell_gpu_note, cell_use_partner, cell_use_memory,
	cell_counter_total, cell_counter_rate, cell_counter_note, cell_peer, cell_access;

/* Three digits and a letter, as in "12.5M". */
const char *as_brief(double number);

enum tone tone_of_status(const char *status);

#endif
