// SPDX-License-Identifier: GPL-2.0
/*
 * Text is placed in percent of the width and only the lines are stretched, so that a plot fits any
 * screen or paper and its labels keep their size.
 */
#include "cli/plot.h"

#include <math.h>
#include <string.h>

#include "cli/html.h"
#include "cli/verdict.h"

#define PLOT_HEIGHT 120.0
#define ROW_HEIGHT 38.0
#define BAR_HEIGHT 12.0
#define AXIS_HEIGHT 22.0
#define CANVAS 1000.0	  /* the width in the lines' own units */
#define LABEL_PERCENT 9.0 /* a narrower gap has no room for its label */
#define NUMBER_PERCENT 4
#define OVERVIEW_ROWS 12

static double percent_at(const struct backdrop *backdrop, int64_t time_us)
{
	struct period period = backdrop->period;
	double share = (double)(time_us - period.since_us) /
		       (double)MAX(period.until_us - period.since_us, 1);

	return 100 * fmin(fmax(share, 0), 1);
}

struct extent {
	double left, width;
};

static struct extent extent_of(const struct backdrop *backdrop, json_object *row)
{
	double left = percent_at(backdrop, time_of(row, "since"));
	double width =
		fmax(percent_at(backdrop, end_of(row, backdrop->period.until_us)) - left, 0.25);

	return (struct extent){ fmin(left, 100 - width), width };
}

static void draw_box(const char *class, struct extent extent, double top, double height,
		     const char *tip)
{
	html("<rect class=\"%s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.0f\" height=\"%.0f\">"
	     "<title>%s</title></rect>\n",
	     class, extent.left, extent.width, top, height, tip);
}

static void draw_gaps(const struct backdrop *backdrop, double height)
{
	json_object *gap;

	for_each_row(gap, backdrop->gaps) {
		struct extent extent = extent_of(backdrop, gap);

		draw_box("gap", extent, 0, height,
			 as_text("no history %s", as_episode(gap, backdrop->period.until_us)));
		if (extent.width >= LABEL_PERCENT)
			html("<text class=\"mid halo minor\" x=\"%.2f%%\" y=\"%.0f\">no data</text>\n",
			     extent.left + extent.width / 2, height / 2 + 4);
	}
}

static void draw_finding(const struct backdrop *backdrop, json_object *finding, const char *shape,
			 double top, double height)
{
	draw_box(as_text("%s %s", shape, text_of(finding, "severity")),
		 extent_of(backdrop, finding), top, height,
		 as_text("%s %s", text_of(finding, "cause"),
			 as_episode(finding, backdrop->period.until_us)));
}

static void draw_bands(const struct backdrop *backdrop, json_object *port)
{
	bool numbered[100 / NUMBER_PERCENT + 1] = {};
	json_object *group, *finding;

	for_each_row(group, backdrop->groups) {
		json_object *worst = field(group, "worst");
		double left = extent_of(backdrop, worst).left;
		size_t slot = (size_t)(left / NUMBER_PERCENT);

		if (port && field(worst, "device") && !is_about(worst, port))
			continue;
		for_each_row(finding, field(group, "all"))
			draw_finding(backdrop, finding, "band", 0, PLOT_HEIGHT);
		if (!numbered[slot])
			html("<text class=\"number %s\" x=\"%.2f%%\" y=\"-4\">%zu</text>\n",
			     text_of(worst, "severity"), left, group_index + 1);
		numbered[slot] = true;
	}
}

/* A narrow screen hides every other label. */
static void draw_times(const struct backdrop *backdrop, double height)
{
	struct ticks ticks =
		ticks_between(backdrop->period.since_us, backdrop->period.until_us, TICKS_MAX);

	for (size_t i = 0; i < ticks.count; i++) {
		double x = percent_at(backdrop, ticks.times_us[i]);

		html("<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"%.0f\"/>"
		     "<text class=\"mid%s\" x=\"%.2f%%\" y=\"%.0f\">%s</text>\n",
		     x, x, height + 4, i % 2 && ticks.count > 4 ? " minor" : "", x, height + 17,
		     as_time(ticks.form, ticks.times_us[i]));
	}
}

static void begin_svg(const char *title, double height)
{
	html("<svg class=\"plot\" role=\"img\" aria-label=\"%s\" width=\"100%%\" height=\"%.0f\">\n",
	     title, height + AXIS_HEIGHT);
}

void draw_overview(const struct backdrop *backdrop)
{
	size_t rows = MIN(length_of(backdrop->groups), OVERVIEW_ROWS);
	double height = (double)rows * ROW_HEIGHT;
	json_object *finding;

	html("<figure>");
	begin_svg("When each finding was open", height);
	draw_gaps(backdrop, height);
	draw_times(backdrop, height);
	for (size_t row = 0; row < rows; row++) {
		json_object *group = json_object_array_get_idx(backdrop->groups, row);
		json_object *worst = field(group, "worst");
		double top = (double)row * ROW_HEIGHT;

		html("<a href=\"#finding-%zu\"><text class=\"name halo\" y=\"%.0f\">%zu. %s on %s</text></a>\n",
		     row + 1, top + 14, row + 1, text_of(worst, "cause"), as_place(worst));
		for_each_row(finding, field(group, "all"))
			draw_finding(backdrop, finding, "bar", top + 20, BAR_HEIGHT);
	}
	html("</svg></figure>\n");
}

static const char *counter_in(const struct line *line)
{
	return text_of(line->series, "counter");
}

static double peak_of(const struct line *line)
{
	return fmax(highest_point(field(line->series, "peak")),
		    highest_point(field(line->series, "mean")));
}

static double highest_of(const struct plot *plot)
{
	double highest = 0;

	for (size_t i = 0; i < plot->count; i++)
		highest = fmax(highest, peak_of(&plot->lines[i]));
	return highest;
}

bool plot_is_flat(const struct plot *plot)
{
	return !(highest_of(plot) > 0);
}

/* Round in the unit that it is read in, as is its half. */
static double round_top(double highest, const char *counter)
{
	static const double tops[] = { 1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10 };
	double unit = strstr(counter, "_bytes") ? 1.0 / CHAR_BIT : 1, power;
	size_t i = 0;

	if (!strcmp(counter, "live_bytes"))
		return exp2(ceil(log2(fmax(highest, 2))));
	highest = fmax(highest / unit, 2);
	power = pow(10, floor(log10(highest)));
	while (i + 1 < ARRAY_SIZE(tops) && tops[i] * power < highest)
		i++;
	return tops[i] * power * unit;
}

static void draw_levels(double top, const char *counter)
{
	for (int half = 0; half <= 2; half++) {
		double y = PLOT_HEIGHT * (2 - half) / 2;

		html("<line class=\"%s\" x2=\"100%%\" y1=\"%.0f\" y2=\"%.0f\"/>"
		     "<text class=\"end\" x=\"-6\" y=\"%.0f\">%s</text>\n",
		     half ? "grid" : "axis", y, y, y + 4,
		     half ? as_point(top * half / 2, counter) : "0");
	}
}

/* A step for each point, and the pen lifted wherever one is not known. */
static void draw_steps(const struct backdrop *backdrop, const struct line *line, const char *key,
		       double top)
{
	json_object *points = field(line->series, key);
	size_t count = length_of(points), next;
	bool drawing = false;

	html("<path class=\"%s look%zu\" d=\"", key, line->look);
	for (size_t i = 0; i < count; i = next) {
		double y = round(10 * PLOT_HEIGHT * (1 - point_at(points, i) / top)) / 10;
		int64_t start_us = line->grid.start_us + (int64_t)i * line->grid.step_us;

		for (next = i + 1; point_at(points, next) == point_at(points, i);)
			next++;
		if (!isnan(y) && drawing)
			html("V%.1f", y);
		else if (!isnan(y))
			html("M%.1f %.1f", percent_at(backdrop, start_us) * CANVAS / 100, y);
		drawing = !isnan(y);
		start_us += (int64_t)(next - i) * line->grid.step_us;
		if (drawing)
			html("H%.1f", percent_at(backdrop, start_us) * CANVAS / 100);
	}
	html("\"/>\n");
}

static void draw_caption(const struct plot *plot)
{
	html("<figcaption><b>%s</b>", plot->title);
	for (const struct line *line = plot->lines; line < plot->lines + plot->count; line++)
		html(" <span><svg width=\"22\" height=\"10\"><path class=\"mean look%zu\" "
		     "d=\"M0 5H22\"/></svg> %s <i>peak %s</i></span>",
		     line->look, line->label, as_point(peak_of(line), counter_in(line)));
	html("</figcaption>\n");
}

void plot_add(struct plot *plot, json_object *history, json_object *series, const char *label,
	      size_t look)
{
	if (series && plot->count < LINES_MAX)
		plot->lines[plot->count++] = (struct line){ label, series, grid_of(history), look };
}

void draw_plot(const struct backdrop *backdrop, const struct plot *plot)
{
	const char *counter = counter_in(&plot->lines[0]);
	double top = round_top(highest_of(plot), counter);

	html("<figure>");
	draw_caption(plot);
	begin_svg(plot->title, PLOT_HEIGHT);
	draw_bands(backdrop, plot->port);
	draw_gaps(backdrop, PLOT_HEIGHT);
	draw_times(backdrop, PLOT_HEIGHT);
	draw_levels(top, counter);

	html("<svg width=\"100%%\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
	     "preserveAspectRatio=\"none\">\n",
	     PLOT_HEIGHT, CANVAS, PLOT_HEIGHT);
	for (const struct line *line = plot->lines; line < plot->lines + plot->count; line++) {
		if (!json_object_equal(field(line->series, "peak"), field(line->series, "mean")))
			draw_steps(backdrop, line, "peak", top);
		draw_steps(backdrop, line, "mean", top);
	}
	html("</svg></svg></figure>\n");
}
