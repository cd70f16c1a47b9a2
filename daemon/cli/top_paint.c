// SPDX-License-Identifier: GPL-2.0
#include "cli/top_paint.h"

#include <fnmatch.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define BAR_STEPS 8
#define ESCAPE_DELAY_MS 50

static SCREEN *screen;
static bool ascii_only, coloured;

/* text_init() has made this process's own locale UTF-8, whatever the user's is. */
static bool shows_unicode(const char *terminal)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
	bool is_utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);

	/* A serial console knows no UTF-8, and the kernel's font lacks most of the bars. */
	return is_utf8 && MB_CUR_MAX > 1 && fnmatch("vt[0-9]*", terminal, 0) != 0 &&
	       strcmp(terminal, "linux") != 0;
}

static void start_colours(void)
{
	static const short colours[TONE_COUNT] = {
		[TONE_GOOD] = COLOR_GREEN,    [TONE_WARNING] = COLOR_YELLOW,
		[TONE_BAD] = COLOR_RED,	      [TONE_SENT] = COLOR_GREEN,
		[TONE_RECEIVED] = COLOR_CYAN, [TONE_ACCENT] = COLOR_CYAN,
	};
	const char *refused = getenv("NO_COLOR");

	coloured = !(refused && *refused) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
	for (short tone = TONE_GOOD; coloured && tone < TONE_COUNT; tone++)
		init_pair(tone, colours[tone], -1);
}

void paint_begin(bool ascii)
{
	const char *terminal = getenv("TERM") ?: "";

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		die(EXIT_FAILURE,
		    "top needs a terminal (over ssh, use -t); ports, jobs and why print the same once");

	screen = newterm(NULL, stdout, stdin);
	if (!screen || !tigetstr("cup")) {
		if (screen)
			paint_end();
		die(EXIT_FAILURE, "top cannot draw on a terminal of type '%s'; try TERM=xterm",
		    terminal);
	}

	ascii_only = ascii || !shows_unicode(terminal);
	start_colours();
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
}

void paint_end(void)
{
	endwin();
	delscreen(screen);
}

attr_t attributes_of(enum tone tone)
{
	if (tone <= TONE_FAINT)
		return tone == TONE_FAINT ? A_DIM : A_NORMAL;
	return (coloured ? COLOR_PAIR(tone) : 0) |
	       (tone == TONE_BAD || (tone == TONE_WARNING && !coloured) ? A_BOLD : 0);
}

const char *glyph(const char *unicode, const char *ascii)
{
	return ascii_only ? ascii : unicode;
}

static wchar_t *widen(const char *text)
{
	CLEANUP(freep) char *safe = printable(text, ascii_only);
	size_t size = strlen(safe) + 1;
	wchar_t *wide = must(calloc(size, sizeof(*wide)));

	mbstowcs(wide, safe, size);
	return wide;
}

int text_width(const char *text)
{
	CLEANUP(freep) wchar_t *wide = widen(text);

	return wcswidth(wide, wcslen(wide));
}

int paint_text(int y, int x, int width, attr_t attributes, const char *text)
{
	CLEANUP(freep) wchar_t *wide = widen(text);
	int used = 0, length = 0;
	bool cut;

	width = MIN(width, COLS - x);
	if (width <= 0)
		return x;

	cut = wcswidth(wide, wcslen(wide)) > width;
	while (wide[length] && used + wcwidth(wide[length]) <= width - cut)
		used += wcwidth(wide[length++]);

	attrset(attributes);
	mvaddnwstr(y, x, wide, length);
	if (cut)
		addstr(glyph("…", "+"));
	attrset(A_NORMAL);
	return x + used + cut;
}

static const char *bar_glyph(int steps, bool stands_alone)
{
	static const char *const blocks[BAR_STEPS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[BAR_STEPS] = { ".", ":", "-", "=", "+", "*", "#", "#" };

	if (stands_alone || !ascii_only)
		return glyph(blocks[steps - 1], marks[steps - 1]);
	return steps > BAR_STEPS * 3 / 4 ? "#" : steps > BAR_STEPS * 3 / 8 ? ":" : ".";
}

void paint_bars(const struct area *area, const double *points, double ceiling, attr_t attributes)
{
	/* The last step would join a sparkline to the one above it. */
	int most = area->height * BAR_STEPS - (area->height == 1),
	    floor = area->y + area->height - 1;

	for (int i = 0; i < area->width; i++) {
		int steps = points[i] > 0 ? (int)ceil(fmin(points[i] / ceiling, 1) * most) : 0;

		attrset(steps ? attributes : A_DIM);
		if (points[i] == 0)
			mvaddstr(floor, area->x + i, "_");
		for (int y = floor; steps > 0; y--, steps -= BAR_STEPS)
			mvaddstr(y, area->x + i,
				 bar_glyph(MIN(steps, BAR_STEPS), area->height == 1));
	}
	attrset(A_NORMAL);
}
