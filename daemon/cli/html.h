/* SPDX-License-Identifier: GPL-2.0 */
/* The page that `rdmascope report` is writing. */
#ifndef RDMASCOPE_CLI_HTML_H
#define RDMASCOPE_CLI_HTML_H

#include "cli/table.h"

extern const char report_style[];

void html_begin(void);

/* Returns the malloc'd page. */
char *html_end(size_t *size);

/* The template is markup, and what is put into it never is. It knows %s, %zu, %.Nf and %%. */
void html(const char *template, ...) PRINTF(1);

/* Writes the table, unless it has no rows, and frees it. Returns whether it had any. */
bool html_table(struct libscols_table *table);

#endif
