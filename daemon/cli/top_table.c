// SPDX-License-Identifier: GPL-2.0
/* Fits a pane's columns to the screen, and draws its rows. */
#include <string.h>

#include "cli/top.h"

#define MARGIN 1 /* for the mark of the selected row */
#define WIDE_SCREEN 110
#define NAME_MIN_ROOM 24
#define LAST_COLUMN_MIN 14
#define LAST_COLUMN_ENOUGH 24
#define SPARKLINE_MIN MAX(COLS / 10, 5)
#define SPARKLINE_MAX 60

struct layout {
	const struct column *columns;
	size_t count;
	int widths[COLUMNS_MAX]; /* 0 if it is left out */
	int gaps[COLUMNS_MAX];	 /* after it */
};

/* Over all the rows, so that scrolling moves no column. */
static int text_column_width(const struct pane *pane, const struct column *column)
{
	int width = (int)strlen(column->title), most = MAX(COLS / 3, NAME_MIN_ROOM);

	for (size_t i = 0; i < pane->count && width < most; i++) {
		const char *text = column->cell(&pane->rows[i], column->argument).text;

		width = MAX(width, text_width(text));
	}
	return MIN(width, most);
}

static int spare_room(const struct layout *layout)
{
	int spare = COLS - MARGIN;

	for (size_t i = 0; i < layout->count; i++)
		spare -= layout->widths[i] ? layout->widths[i] + layout->gaps[i] : 0;
	return spare;
}

/* Returns whether any could go. The column that is sorted by never does. */
static bool drop_least(struct layout *layout, const struct pane *pane)
{
	int rank = 0;

	for (size_t i = 0; i < layout->count; i++)
		if (layout->widths[i] && &layout->columns[i] != pane->sorted_by)
			rank = MAX(rank, layout->columns[i].rank);
	for (size_t i = 0; rank && i < layout->count; i++)
		if (layout->columns[i].rank == rank && &layout->columns[i] != pane->sorted_by)
			layout->widths[i] = 0;
	return rank;
}

/* The sparklines get most of what is spare, and the last column the rest. */
static void share_spare(struct layout *layout)
{
	int spare = MAX(spare_room(layout), 0), sparklines = 0;

	spare -= MIN(spare / 3, LAST_COLUMN_ENOUGH - LAST_COLUMN_MIN);
	for (size_t i = 0; i < layout->count; i++)
		sparklines += layout->widths[i] && !layout->columns[i].cell;
	for (size_t i = 0; sparklines && i < layout->count; i++)
		if (layout->widths[i] && !layout->columns[i].cell)
			layout->widths[i] = MIN(SPARKLINE_MIN + spare / sparklines, SPARKLINE_MAX);
	layout->widths[layout->count - 1] += spare_room(layout);
}

static struct layout lay_out(const struct pane *pane)
{
	struct layout layout = { pane->listing->columns };

	do {
		const struct column *column = &layout.columns[layout.count];
		int *width = &layout.widths[layout.count];

		/* The mark of the order stands in the gap. */
		if (column[1].title)
			layout.gaps[layout.count] =
				COLS < WIDE_SCREEN && column != pane->sorted_by ? 1 : 2;
		if (!column[1].title)
			*width = LAST_COLUMN_MIN;
		else if (!column->cell)
			*width = SPARKLINE_MIN;
		else if (pane_has_column(pane, column))
			*width = column->width ?: text_column_width(pane, column);
	} while (layout.columns[++layout.count].title);

	while (spare_room(&layout) < 0 && drop_least(&layout, pane))
		;
	share_spare(&layout);
	return layout;
}

/* Numbers align right. Returns the column after the text. */
static int paint_cell(int y, int x, int width, const struct column *column, attr_t attributes,
		      const char *text)
{
	int indent = column->width ? MAX(width - text_width(text), 0) : 0;

	return paint_text(y, x + indent, width - indent, attributes, text);
}

static void draw_heading(const struct pane *pane, const struct layout *layout, int y, bool focused)
{
	attr_t attributes = focused ? attributes_of(TONE_ACCENT) | A_REVERSE : A_BOLD | A_UNDERLINE;
	size_t last = MIN(pane->first + pane->height, pane->count);
	int x = MARGIN, end = 0;
	const char *position;

	mvhline(y, 0, ' ' | attributes, COLS);
	for (size_t i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];

		if (layout->widths[i] <= 0)
			continue;
		end = paint_cell(y, x, layout->widths[i], column, attributes, column->title);
		if (column == pane->sorted_by)
			end = paint_text(y, end, 1, attributes,
					 !column->width == pane->reversed ? glyph("▼", "v") :
									    glyph("▲", "^"));
		x += layout->widths[i] + layout->gaps[i];
	}

	position = as_text("%zu/%zu%s", focused ? pane->cursor + 1 : last, pane->count,
			   pane->truncated ? "+" : "");
	x = COLS - (int)strlen(position);
	if (x > end && (pane->count > (size_t)pane->height || pane->truncated))
		paint_text(y, x, COLS, attributes, position);
}

static void draw_row(const struct row *row, const struct layout *layout, int y, bool selected)
{
	bool stale = feed_is_stale(&row->top->feed);
	int x = MARGIN;

	if (selected)
		paint_text(y, 0, MARGIN, A_BOLD, ">");
	for (size_t i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		int width = layout->widths[i];
		struct cell cell;

		if (width <= 0)
			continue;
		if (column->cell) {
			cell = column->cell(row, column->argument);
			paint_cell(y, x, width, column,
				   attributes_of(stale ? TONE_FAINT : cell.tone) |
					   (selected && !i ? A_REVERSE : 0),
				   cell.text);
		} else {
			draw_sparkline(row, column->measure, &(struct area){ y, x, 1, width });
		}
		x += width + layout->gaps[i];
	}
}

static void draw_text(struct pane *pane, const struct area *area)
{
	for (int i = 0; i < area->height && pane->first + i < pane->count; i++)
		paint_text(area->y + i, 0, COLS, A_NORMAL,
			   json_object_get_string(pane->rows[pane->first + i].data));
	if (pane->first + area->height < pane->count)
		paint_text(area->y + area->height - 1, COLS - (int)strlen(" more"), COLS, A_REVERSE,
			   " more");
}

static void scroll_to_cursor(struct pane *pane)
{
	size_t height = pane->height;

	pane->first = MIN(pane->first, MAX(pane->count, height) - height);
	if (!pane->listing->print)
		pane->first =
			MIN(MAX(pane->first + height, pane->cursor + 1) - height, pane->cursor);
}

static const char *why_empty(const struct top *top, const struct pane *pane)
{
	if (!top->feed.shown_time)
		return "";
	if (pane->unfiltered)
		return as_text("None of %zu matches the filter.", pane->unfiltered);
	return pane->listing->if_empty ?: "None.";
}

void draw_pane(const struct top *top, struct pane *pane, const struct area *area, bool focused)
{
	struct layout layout;

	pane->height = area->height - !pane->listing->print;
	scroll_to_cursor(pane);
	if (pane->listing->print) {
		draw_text(pane, area);
		return;
	}

	layout = lay_out(pane);
	draw_heading(pane, &layout, area->y, focused);
	for (int i = 0; i < pane->height && pane->first + i < pane->count; i++)
		draw_row(&pane->rows[pane->first + i], &layout, area->y + 1 + i,
			 focused && pane->first + i == pane->cursor);
	if (!pane->count)
		paint_text(area->y + 1, MARGIN, COLS, A_DIM, why_empty(top, pane));
}
