// SPDX-License-Identifier: GPL-2.0
#include "cli/html.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

static struct {
	FILE *out;
	char *text;
	size_t size;
} page;

void html_begin(void)
{
	page.out = must(open_memstream(&page.text, &page.size));
}

char *html_end(size_t *size)
{
	fclose(page.out);
	*size = page.size;
	return page.text;
}

static void put_escaped(const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(page.out, "&#%d;", *text);
		else
			fputc_unlocked(*text, page.out);
	}
}

void html(const char *template, ...)
{
	va_list arguments;

	va_start(arguments, template);
	for (const char *at = template; *at; at++) {
		if (*at != '%' || *++at == '%') {
			fputc_unlocked(*at, page.out);
		} else if (*at == 's') {
			put_escaped(va_arg(arguments, const char *));
		} else if (*at == 'z') {
			fprintf(page.out, "%zu", va_arg(arguments, size_t));
			at += strlen("u");
		} else {
			assert(at[0] == '.' && at[2] == 'f');
			fprintf(page.out, "%.*f", at[1] - '0', va_arg(arguments, double));
			at += strlen("Nf");
		}
	}
	va_end(arguments);
}

/* The headings, if there is no line. */
static void put_row(struct libscols_table *table, struct libscols_line *line)
{
	const char *tag = line ? "td" : "th";

	html("<tr>");
	for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
		struct libscols_column *column = scols_table_get_column(table, i);
		struct libscols_cell *cell =
			line ? scols_line_get_cell(line, i) : scols_column_get_header(column);

		if (!scols_column_is_hidden(column))
			html("<%s%s>%s</%s>", tag, scols_column_is_right(column) ? " class=n" : "",
			     scols_cell_get_data(cell) ?: "", tag);
	}
	html("</tr>\n");
}

bool html_table(struct libscols_table *table)
{
	struct libscols_iter *iterator = must(scols_new_iter(SCOLS_ITER_FORWARD));
	bool has_rows = !scols_table_is_empty(table);
	struct libscols_line *line;

	if (has_rows) {
		html("<div class=wide><table><thead>");
		put_row(table, NULL);
		html("</thead><tbody>\n");
		while (!scols_table_next_line(table, iterator, &line))
			put_row(table, line);
		html("</tbody></table></div>\n");
	}
	scols_free_iter(iterator);
	scols_unref_table(table);
	return has_rows;
}
