// SPDX-License-Identifier: GPL-2.0
#include "cli/series.h"

#include <math.h>
#include <string.h>

#include "cli/request.h"

struct grid grid_of(json_object *history)
{
	double step_s = json_object_get_double(field(history, "step_s"));

	return (struct grid){ time_of(history, "start"), MAX(llround(step_s * US_PER_SEC), 1),
			      number_of(history, "steps") };
}

int64_t step_for(struct period period, int64_t steps)
{
	return MAX(howmany(period.until_us - period.since_us, steps * US_PER_SEC), 1) * US_PER_SEC;
}

json_object *series_of(json_object *history, const char *subject, const char *counter)
{
	CLEANUP(freep) char *wanted = must(strdup(subject)); /* it may be of as_text() */
	json_object *series;

	for_each_row(series, field(history, "series"))
		if (!strcmp(text_of(series, "counter"), counter) &&
		    !strcmp(port_or_job(series), wanted))
			return series;
	return NULL;
}

double point_at(json_object *points, size_t index)
{
	json_object *point =
		index < length_of(points) ? json_object_array_get_idx(points, index) : NULL;

	return point ? json_object_get_double(point) : NAN;
}

double highest_point(json_object *points)
{
	double highest = 0;

	for (size_t i = 0; i < length_of(points); i++)
		highest = fmax(highest, point_at(points, i));
	return highest;
}

const char *as_point(double value, const char *counter)
{
	OWNED json_object *number = must(json_object_new_double(value));

	if (!strcmp(counter, "live_bytes"))
		return as_bytes(number);
	if (strstr(counter, "_percent"))
		return as_text("%.3g%%", value);
	return as_counter_rate(number, counter);
}
