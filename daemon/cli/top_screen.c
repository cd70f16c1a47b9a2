// SPDX-License-Identifier: GPL-2.0
/* The whole screen of `top`: two lines of heading, the page's panes, and a line of keys. */
#include <ctype.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "cli/table.h"
#include "cli/top_cells.h"
#include "cli/verdict.h"
#include "cli/when.h"

#define SMALLEST_WIDTH 40
#define SMALLEST_HEIGHT 8
#define HEADING_HEIGHT 2
#define GRAPH_MIN 4
#define GRAPH_MAX 11

static void draw_title(const struct top *top)
{
	json_object *status = feed_answer(&top->feed, FEED_STATUS);
	const struct page *page = top->page;
	const char *clock =
		top->feed.shown_time ? as_time("%T", top->feed.shown_time * US_PER_SEC) : "";
	const char *remarks = as_text(
		"%s%s%s%s", page->gone ? page->kind == PAGE_FINDING ? "cleared  " : "gone  " : "",
		status && !flag_of(status, "sees_all_jobs") ? "your jobs only  " : "",
		status && !flag_of(field(status, "module"), "in_use") ? "no module  " : "",
		top->feed.frozen ? "PAUSED  " : "");
	int right = MAX(COLS - (int)(strlen(remarks) + strlen(clock)), 0), x;
	struct utsname system;

	uname(&system);
	x = paint_text(0, 0, right - 1, A_BOLD, page->back ? page_title(page) : "rdmascope top");
	paint_text(0, x + 2, right - x - 3, A_NORMAL, system.nodename);
	x = paint_text(0, right, COLS, attributes_of(TONE_WARNING), remarks);
	paint_text(0, x, COLS, A_NORMAL, clock);
}

static void draw_banner(const char *word, enum tone tone, const char *text)
{
	CLEANUP(freep) char *capitals = format(" %s ", word);

	for (char *letter = capitals; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	paint_text(1, paint_text(1, 0, COLS, attributes_of(tone) | A_REVERSE, capitals) + 1, COLS,
		   A_NORMAL, text);
}

/* An old verdict must not pass for the present one. */
static void draw_verdict(const struct feed *feed)
{
	json_object *why = feed_answer(feed, FEED_WHY), *first;
	const char *status = text_of(why, "status"), *text = "no fault was found";

	if (feed_is_stale(feed)) {
		draw_banner("no daemon", TONE_BAD,
			    as_text("for %ju s: %s; try rdmascope doctor",
				    (uintmax_t)((now_ns() - feed->answered_ns) / NS_PER_SEC),
				    feed->failing ? feed->failure.text : "it does not answer"));
		return;
	}
	if (!why) {
		draw_banner("waiting", TONE_PLAIN, as_text("for the daemon at %s", feed->socket));
		return;
	}

	if (!json_pointer_get(why, "/findings/0", &first))
		text = as_text("%s: %s", as_place(first), text_of(first, "summary"));
	else if (!json_pointer_get(why, "/blind/0", &first))
		text = json_object_get_string(first) ?: "";
	draw_banner(status, tone_of_status(status), text);
}

/* Pairs of a key and its meaning, for as long as they fit. */
static void draw_hints(int x, const char *const *hints)
{
	for (; *hints && x + text_width(hints[0]) + text_width(hints[1]) < COLS - 1; hints += 2) {
		x = paint_text(LINES - 1, x, COLS, attributes_of(TONE_ACCENT) | A_BOLD, hints[0]);
		x = paint_text(LINES - 1, x + 1, COLS, A_NORMAL, hints[1]) + 2;
	}
}

static void draw_footer(const struct top *top)
{
	const struct page *page = top->page;
	bool is_nested = page->back || page->zoomed;
	int x = 0;

	if (top->typing || *page->filter)
		x = 2 + paint_text(LINES - 1, 0, COLS / 2, A_REVERSE,
				   as_text("Filter: %s%s", page->filter, top->typing ? "_" : ""));

	if (top->typing)
		draw_hints(x, STRINGS("Enter", "keep", "Esc", "clear"));
	else if (page->pane_count == 1)
		draw_hints(x, STRINGS("Esc", "back", "q", "quit", "Up Down", "scroll"));
	else
		draw_hints(x, STRINGS("?", "help", "q", "quit", is_nested ? "Esc" : "1-4",
				      is_nested ? "back" : "zoom", "Tab", "table", "Enter", "open",
				      "<>", "sort", "/", "filter", "p", "pause", "b", "not seen"));
}

static int wanted_height(const struct page *page, size_t index)
{
	const struct pane *pane = &page->panes[index];

	if (page->zoomed ? index != page->focus : !pane_is_shown(pane))
		return 0;
	return (int)MIN(MAX(pane->count, 1), (size_t)LINES) + !pane->listing->print;
}

/*
 * Each pane in turn gets a line, until all have enough or none is left. The focused one starts, so
 * that it is the last to be squeezed out. Returns the lines that are left.
 */
static int share_lines(const struct page *page, int room, int *heights)
{
	for (bool wanted = true; wanted;) {
		wanted = false;
		for (size_t turn = 0; turn < page->pane_count; turn++) {
			size_t i = (page->focus + turn) % page->pane_count;
			int step = heights[i] || page->panes[i].listing->print ? 1 : 2;

			if (heights[i] < wanted_height(page, i) && step <= room) {
				heights[i] += step;
				room -= step;
				wanted = true;
			}
		}
	}
	return room;
}

static void draw_page(struct top *top)
{
	struct page *page = top->page;
	struct area area = { HEADING_HEIGHT, 0, MIN(LINES / 5, GRAPH_MAX), COLS };
	int heights[PANES_MAX] = {}, spare;

	if (page->panes[0].listing == &facts_listing && !page->zoomed && area.height >= GRAPH_MIN) {
		draw_graphs(top, &area);
		area.y += area.height;
	}

	spare = share_lines(page, LINES - 1 - area.y, heights);
	for (size_t i = 0; i < page->pane_count; i++) {
		if (!heights[i])
			continue;
		area.y += spare-- > 0;
		area.height = heights[i];
		draw_pane(top, &page->panes[i], &area, i == page->focus);
		area.y += area.height;
	}
}

void draw_screen(struct top *top)
{
	erase();
	if (COLS < SMALLEST_WIDTH || LINES < SMALLEST_HEIGHT) {
		paint_text(0, 0, COLS, A_NORMAL,
			   as_text("Too small: top needs %dx%d", SMALLEST_WIDTH, SMALLEST_HEIGHT));
	} else {
		draw_title(top);
		draw_verdict(&top->feed);
		draw_page(top);
		draw_footer(top);
	}
	refresh();
}
