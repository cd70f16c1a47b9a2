// SPDX-License-Identifier: GPL-2.0
/* What each key does in `top`. */
#include <string.h>

#include "cli/top.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter)&0x1f)
#define FAR INT32_MAX

/* A key that TERM does not describe must not pass for Esc and a few other keys. */
int read_key(void)
{
	int key = getch(), next = key == ESCAPE ? getch() : ERR;

	if (next == '[' || next == 'O') {
		while ((next = getch()) != ERR && next < '@')
			;
		return KEY_MAX;
	}
	if (next != ERR)
		ungetch(next);
	return key;
}

static bool is_erase(int key)
{
	return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

/* Keys come a byte at a time, and a character may have several. */
static void erase_character(char *text)
{
	size_t length = strlen(text);

	while (length && (text[--length] & 0xc0) == 0x80)
		;
	text[length] = '\0';
}

/* Returns whether the key was meant for the filter. */
static bool edit_filter(struct top *top, int key)
{
	char *text = top->page->filter;
	size_t length = strlen(text);

	if (is_erase(key))
		erase_character(text);
	else if (key == ESCAPE || key == CONTROL('U'))
		*text = '\0';
	else if (key >= ' ' && key <= UCHAR_MAX)
		snprintf(text + length, FILTER_MAX - length, "%c", key);
	else if (key != '\n' && key != KEY_ENTER)
		return false;

	top->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
	return true;
}

static void go_back(struct top *top)
{
	struct page *page = top->page;

	if (*page->filter)
		*page->filter = '\0';
	else if (page->zoomed)
		page->zoomed = false;
	else if (page->back)
		page_close(top);
}

static void open_selected(struct top *top, struct pane *pane)
{
	const struct row *row = pane->count ? &pane->rows[pane->cursor] : NULL;

	if (row && row->opens) {
		pane_move(pane, 0);
		page_open(top, row->opens, row->subject ?: row->key);
	}
}

static void toggle_page(struct top *top, enum page_kind kind)
{
	if (top->page->kind == kind)
		page_close(top);
	else
		page_open(top, kind, NULL);
}

/* 0 is all of the overview, and 1 its first pane. */
static void show_overview(struct top *top, size_t number)
{
	while (top->page->back)
		page_close(top);
	top->page->zoomed = number;
	if (number)
		top->page->focus = number - 1;
}

/* Whoever sorts wants to see what comes first. */
static void sort_anew(struct pane *pane, int step)
{
	if (step || !pane->sorted_by)
		pane_sort_by_next(pane, step ?: 1);
	else
		pane->reversed = !pane->reversed;
	free(pane->selected);
	pane->selected = NULL;
	pane->cursor = 0;
}

static long rows_moved_by(int key, const struct pane *pane)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -pane->height;
	case KEY_NPAGE:
		return pane->height;
	case KEY_HOME:
	case 'g':
		return -FAR;
	case KEY_END:
	case 'G':
		return FAR;
	default:
		return 0;
	}
}

static void act_on(struct top *top, struct pane *pane, int key)
{
	switch (key) {
	case '\t':
	case KEY_BTAB:
		page_focus_next(top->page, key == '\t' ? 1 : -1);
		break;
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
	case 'l':
		open_selected(top, pane);
		break;
	case ESCAPE:
	case KEY_LEFT:
	case 'h':
		go_back(top);
		break;
	case '0' ... '4':
		show_overview(top, key - '0');
		break;
	case 'z':
		top->page->zoomed = !top->page->zoomed;
		break;
	case '<':
	case '>':
	case 'r':
		sort_anew(pane, (key == '>') - (key == '<'));
		break;
	case '/':
		top->typing = true;
		break;
	case 'a':
		top->own_scales = !top->own_scales;
		break;
	case 'p':
	case ' ':
		top->feed.frozen = !top->feed.frozen;
		break;
	case 'b':
		toggle_page(top, PAGE_STATUS);
		break;
	case '?':
	case KEY_F(1):
		toggle_page(top, PAGE_HELP);
		break;
	case CONTROL('L'):
		clearok(curscr, true);
		break;
	default:
		break;
	}
}

bool take_key(struct top *top, int key)
{
	struct pane *pane = &top->page->panes[top->page->focus];

	/* A held key must not sort everything again for each step. */
	if (top->typing && edit_filter(top, key)) {
		page_fill(top);
	} else if (rows_moved_by(key, pane)) {
		pane_move(pane, rows_moved_by(key, pane));
	} else if (key == 'q' || key == KEY_F(10)) {
		return false;
	} else {
		act_on(top, pane, key);
		page_fill(top);
	}
	return true;
}
