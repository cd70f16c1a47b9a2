// SPDX-License-Identifier: GPL-2.0
/* The cells that any kind of row can have. */
#include "cli/top_cells.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#define US_PER_PERCENT 1e4

static json_object *value_at(const struct row *row, const char *pointer)
{
	json_object *value;

	return json_pointer_get(row->data, pointer, &value) ? NULL : value;
}

const char *as_brief(double number)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", NULL };

	return isnan(number) ? UNKNOWN : as_text("%s", amount_of(number, 1000, units).text);
}

static struct cell figure(const char *text, double value)
{
	return (struct cell){ text, value, value > 0 ? TONE_PLAIN : TONE_FAINT };
}

struct cell cell_key(const struct row *row, const char *unused)
{
	return (struct cell){ row->key };
}

struct cell cell_text(const struct row *row, const char *pointer)
{
	json_object *value = value_at(row, pointer), *entry;
	const char *text = "";

	if (!json_object_is_type(value, json_type_array))
		return (struct cell){ json_object_get_string(value) ?: UNKNOWN };
	for_each_row(entry, value)
		text = as_text("%s%s%s", text, *text ? "," : "", json_object_get_string(entry));
	return (struct cell){ text };
}

struct cell cell_number(const struct row *row, const char *pointer)
{
	return (struct cell){ cell_text(row, pointer).text, number_at(row->data, pointer) };
}

struct cell cell_count(const struct row *row, const char *pointer)
{
	double count = number_at(row->data, pointer);

	return (struct cell){ count > 0 ? as_brief(count) : "", count };
}

struct cell cell_size(const struct row *row, const char *pointer)
{
	return figure(as_bytes(value_at(row, pointer)), number_at(row->data, pointer));
}

struct cell cell_seconds(const struct row *row, const char *pointer)
{
	return (struct cell){ as_duration(value_at(row, pointer), 1),
			      number_at(row->data, pointer) };
}

struct rates {
	double sum, highest; /* NAN if no counter has one */
	bool estimated;
};

static struct rates rates_of(const struct row *row, const char *glob)
{
	json_object *counters = field(row->data, "counters");
	struct rates rates = { NAN, NAN };

	if (!json_object_is_type(counters, json_type_object))
		return rates;

	json_object_object_foreach(counters, name, counter) {
		double rate = json_object_get_double(field(counter, "rate"));

		if (!field(counter, "rate") || fnmatch(glob, name, FNM_EXTMATCH) != 0)
			continue;
		rates.sum = fmax(rates.sum, 0) + rate;
		rates.highest = fmax(rates.highest, rate);
		rates.estimated |= rate > 0 && !strcmp(text_of(counter, "quality"), "estimated");
	}
	return rates;
}

static struct cell rate_cell(struct rates rates, double factor)
{
	return figure(as_text("%s%s", rates.estimated ? "~" : "", as_brief(rates.sum * factor)),
		      rates.sum);
}

struct cell cell_bit_rate(const struct row *row, const char *name)
{
	return rate_cell(rates_of(row, name), CHAR_BIT);
}

struct cell cell_rate_sum(const struct row *row, const char *glob)
{
	return rate_cell(rates_of(row, glob), 1);
}

/* A brief port leaves out what is at rest, so zero and unknown are one here. */
struct cell cell_rising(const struct row *row, const char *glob)
{
	struct rates rates = rates_of(row, glob);

	return rates.sum > 0 ? rate_cell(rates, 1) : (struct cell){ "", NAN };
}

/* The priorities are paused side by side, so their times do not add up. */
struct cell cell_time_share(const struct row *row, const char *glob)
{
	double percent = rates_of(row, glob).highest / US_PER_PERCENT;

	if (!(percent > 0))
		return (struct cell){ "", NAN };
	if (percent < 1)
		return (struct cell){ "<1%", percent, TONE_FAINT };
	return (struct cell){ as_text("%.0f%%", percent), percent, TONE_WARNING };
}
