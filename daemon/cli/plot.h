/* SPDX-License-Identifier: GPL-2.0 */
/* The report's SVG. Every plot has the same time axis, so that they can be read one under another. */
#ifndef RDMASCOPE_CLI_PLOT_H
#define RDMASCOPE_CLI_PLOT_H

#include "cli/series.h"

#define LINES_MAX 6 /* that can be told apart */

struct backdrop {
	struct period period;
	json_object *groups; /* of findings, which are numbered from 1 in this order */
	json_object *gaps;
};

struct line {
	const char *label;
	json_object *series;
	struct grid grid;
	size_t look; /* below LINES_MAX */
};

/* The lines share a unit. */
struct plot {
	const char *title;
	json_object *port; /* shades only the findings about it, and NULL all */
	struct line lines[LINES_MAX];
	size_t count;
};

/* Ignores a series that is NULL, or one too many. */
void plot_add(struct plot *plot, json_object *history, json_object *series, const char *label,
	      size_t look);
bool plot_is_flat(const struct plot *plot);
void draw_plot(const struct backdrop *backdrop, const struct plot *plot);

/* A bar for each finding, and a row for each group. */
void draw_overview(const struct backdrop *backdrop);

#endif
