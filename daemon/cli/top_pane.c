// SPDX-License-Identifier: GPL-2.0
/* A pane's rows: filtered, sorted, and one of them selected. */
#include <math.h>
#include <string.h>

#include "cli/top.h"

static const struct column *column_named(const struct listing *listing, const char *title)
{
	for (const struct column *column = listing->columns; title && column->title; column++)
		if (!strcmp(column->title, title))
			return column;
	return NULL;
}

void pane_init(struct pane *pane, const struct listing *listing)
{
	*pane = (struct pane){ listing, column_named(listing, listing->sorted_by) };
}

static void free_row(struct row *row)
{
	free(row->key);
	free(row->sort_text);
}

static void empty(struct pane *pane)
{
	while (pane->count)
		free_row(&pane->rows[--pane->count]);
	json_object_put(pane->text);
	pane->text = NULL;
	pane->truncated = false;
}

void pane_free(struct pane *pane)
{
	empty(pane);
	free(pane->rows);
	free(pane->selected);
}

struct row *pane_add(struct top *top, struct pane *pane, json_object *data, char *key)
{
	struct row *row = APPEND(pane->rows, pane->count);

	*row = (struct row){ .top = top, .data = data, .key = key };
	return row;
}

/* The other commands' own printing is reused, with stdout turned aside. */
static void collect_text(struct top *top, struct pane *pane)
{
	CLEANUP(freep) char *text = NULL;
	FILE *terminal = stdout;
	size_t size;

	stdout = must(open_memstream(&text, &size));
	pane->listing->print(top);
	fclose(stdout);
	stdout = terminal;

	pane->text = must(json_object_new_array());
	for (char *rest = text; rest && *rest;) {
		json_object *line = must(json_object_new_string(strsep(&rest, "\n")));

		json_object_array_add(pane->text, line);
		pane_add(top, pane, line, NULL);
	}
}

static uint32_t bit_of(const struct pane *pane, const struct column *column)
{
	return UINT32_C(1) << (column - pane->listing->columns);
}

bool pane_has_column(const struct pane *pane, const struct column *column)
{
	return !column->waits || pane->awake & bit_of(pane, column);
}

bool pane_is_shown(const struct pane *pane)
{
	return pane->count || pane->listing->if_empty;
}

/* Once a column has come it stays, so that the table does not jump. */
static void wake_columns(struct pane *pane)
{
	for (const struct column *column = pane->listing->columns; column->title; column++)
		for (size_t i = 0; i < pane->count && !pane_has_column(pane, column); i++)
			if (*column->cell(&pane->rows[i], column->argument).text)
				pane->awake |= bit_of(pane, column);
}

static bool matches(const struct pane *pane, const struct row *row, const char *wanted)
{
	for (const struct column *column = pane->listing->columns; column->title; column++)
		if (column->cell && !column->width &&
		    strcasestr(column->cell(row, column->argument).text, wanted))
			return true;
	return false;
}

static void keep_matching(struct pane *pane, const char *wanted)
{
	size_t kept = 0;

	for (size_t i = 0; i < pane->count; i++) {
		if (matches(pane, &pane->rows[i], wanted))
			pane->rows[kept++] = pane->rows[i];
		else
			free_row(&pane->rows[i]);
	}
	pane->count = kept;
}

/* The highest first, and what is unknown last whichever way it is sorted. */
static int by_value(double a, double b, int direction)
{
	return COMPARE(!!isnan(a), !!isnan(b)) ?: direction * COMPARE(b, a);
}

static int by_column(const void *first, const void *second, void *data)
{
	const struct row *a = first, *b = second;
	int direction = ((const struct pane *)data)->reversed ? -1 : 1, order;

	if (a->sort_text)
		order = COMPARE(!*a->sort_text, !*b->sort_text) ?:
				direction * strverscmp(a->sort_text, b->sort_text);
	else
		order = by_value(a->sort_value, b->sort_value, direction);
	order = order ?: by_value(a->tie_value, b->tie_value, direction);
	return order ?: strverscmp(a->key, b->key);
}

static void sort(struct pane *pane)
{
	const struct column *column = pane->sorted_by;
	const struct column *ties = column_named(pane->listing, pane->listing->ties_by);

	for (struct row *row = pane->rows; row < pane->rows + pane->count; row++) {
		struct cell cell = column->cell(row, column->argument);

		row->sort_value = cell.value;
		row->sort_text = column->width ? NULL : must(strdup(cell.text));
		row->tie_value = ties ? ties->cell(row, ties->argument).value : NAN;
	}
	qsort_r(pane->rows, pane->count, sizeof(*pane->rows), by_column, pane);
}

void pane_fill(struct top *top, struct pane *pane)
{
	empty(pane);
	if (pane->listing->print) {
		collect_text(top, pane);
		return;
	}

	pane->listing->collect(top, pane);
	pane->unfiltered = pane->count;
	wake_columns(pane);
	if (*top->page->filter)
		keep_matching(pane, top->page->filter);
	if (pane->sorted_by && pane->count)
		sort(pane);

	/* The selection stays with its row. If that has gone, it stays in its place. */
	pane->cursor = MIN(pane->cursor, MAX(pane->count, 1) - 1);
	for (size_t i = 0; pane->selected && i < pane->count; i++)
		if (!strcmp(pane->rows[i].key, pane->selected))
			pane->cursor = i;
}

static size_t moved(size_t position, long steps, size_t end)
{
	return (size_t)MAX(MIN((long)position + steps, (long)end - 1), 0);
}

void pane_move(struct pane *pane, long rows)
{
	if (pane->listing->print) {
		pane->first = moved(pane->first, rows, pane->count);
	} else if (pane->count) {
		pane->cursor = moved(pane->cursor, rows, pane->count);
		free(pane->selected);
		pane->selected = must(strdup(pane->rows[pane->cursor].key));
	}
}

void pane_sort_by_next(struct pane *pane, int step)
{
	const struct column *columns = pane->listing->columns;
	long count = 0, index = pane->sorted_by ? pane->sorted_by - columns : -(step > 0);

	if (!columns)
		return;
	while (columns[count].title)
		count++;
	do
		index = (index + step + MAX(count, 1)) % MAX(count, 1);
	while (!columns[index].cell || !pane_has_column(pane, &columns[index]));

	pane->sorted_by = &columns[index];
	pane->reversed = false;
}
