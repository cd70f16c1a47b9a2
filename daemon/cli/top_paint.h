/* SPDX-License-Identifier: GPL-2.0 */
/* The terminal, and the marks that `top` makes on it. Colour only repeats what the text says. */
#ifndef RDMASCOPE_CLI_TOP_PAINT_H
#define RDMASCOPE_CLI_TOP_PAINT_H

#include <curses.h>

#include "util.h"

enum tone {
	TONE_PLAIN,
	TONE_FAINT,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
	TONE_SENT,
	TONE_RECEIVED,
	TONE_ACCENT,
	TONE_COUNT
};

struct area {
	int y, x, height, width;
};

/* Takes over the terminal, or exits with the reason. */
void paint_begin(bool ascii);
void paint_end(void);

attr_t attributes_of(enum tone tone);

/* The first where the terminal shows Unicode. */
const char *glyph(const char *unicode, const char *ascii);

/* Any text is safe here. One that is too long is cut, with a mark. */
int text_width(const char *text);

/* Returns the column after the text. */
int paint_text(int y, int x, int width, attr_t attributes, const char *text);

/* A bar for each point, as high as the area at the ceiling. Unknown is blank, and zero is not. */
void paint_bars(const struct area *area, const double *points, double ceiling, attr_t attributes);

#endif
