// SPDX-License-Identifier: GPL-2.0
#include "cli/top_series.h"

#include <linkhash.h>
#include <math.h>
#include <string.h>

#include "cli/fields.h"

struct series {
	uint64_t newest;
	float *rings[MEASURE_COUNT]; /* NULL until there is a point */
};

static const char *const pointers[MEASURE_COUNT] = {
	[MEASURE_TX_BYTES] = "/counters/tx_bytes/rate",
	[MEASURE_RX_BYTES] = "/counters/rx_bytes/rate",
	[MEASURE_TX_PACKETS] = "/counters/tx_packets/rate",
	[MEASURE_RX_PACKETS] = "/counters/rx_packets/rate",
	[MEASURE_BAR1_USED] = "/bar1/used_bytes",
	[MEASURE_GPU_REGISTERED] = "/registered_bytes",
};

static struct lh_table *subjects;

double number_at(json_object *row, const char *pointer)
{
	json_object *value;

	return !json_pointer_get(row, pointer, &value) && value ? json_object_get_double(value) :
								  NAN;
}

double measure_of(json_object *row, enum measure measure)
{
	return number_at(row, pointers[measure]);
}

char *subject_of(json_object *row)
{
	if (field(row, "port"))
		return format("%s/%s", text_of(row, "device"), text_of(row, "port"));
	return format("%s", json_object_get_string(field(row, "job") ?: field(row, "gpu")) ?:
				    UNIDENTIFIED_GPU);
}

static void free_series(struct lh_entry *entry)
{
	struct series *series = lh_entry_v(entry);

	for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
		free(series->rings[measure]);
	free(series);
	free(lh_entry_k(entry));
}

static struct series *find(const char *subject)
{
	void *series = NULL;

	if (subjects)
		lh_table_lookup_ex(subjects, subject, &series);
	return series;
}

static void advance(struct series *series, uint64_t tick)
{
	series->newest = MAX(series->newest, tick - SERIES_LENGTH);
	while (series->newest < tick) {
		series->newest++;
		for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
			if (series->rings[measure])
				series->rings[measure][series->newest % SERIES_LENGTH] = NAN;
	}
}

/* Of two values for one point, the higher stays. */
static void note(const char *subject, enum measure measure, uint64_t tick, double value)
{
	struct series *series = find(subject);
	float *point;

	if (isnan(value))
		return;
	if (!series) {
		subjects = subjects ?: must(lh_kchar_table_new(64, free_series));
		series = NEW(struct series);
		lh_table_insert(subjects, must(strdup(subject)), series);
	}
	if (!series->rings[measure]) {
		series->rings[measure] = must(calloc(SERIES_LENGTH, sizeof(float)));
		for (size_t i = 0; i < SERIES_LENGTH; i++)
			series->rings[measure][i] = NAN;
	}

	advance(series, MAX(tick, SERIES_LENGTH));
	point = &series->rings[measure][tick % SERIES_LENGTH];
	if (series->newest - tick < SERIES_LENGTH)
		*point = fmaxf(*point, (float)value);
}

static void note_row(json_object *row, enum measure measure, uint64_t tick, double value)
{
	CLEANUP(freep) char *subject = isnan(value) ? NULL : subject_of(row);

	if (subject)
		note(subject, measure, tick, value);
	if (subject && field(row, "job"))
		note(ALL_JOBS, measure, tick, value);
}

void series_note(json_object *answer, uint64_t tick)
{
	json_object *rows = field(answer, "jobs") ?: field(answer, "gpus"), *row;

	/* In status, "ports" is a number, and so has no rows. */
	for_each_row(row, rows ?: field(answer, "ports")) {
		if (field(row, "active") && !flag_of(row, "active") && field(row, "cgroup"))
			continue;
		for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
			note_row(row, measure, tick, measure_of(row, measure));
	}
}

void series_note_history(json_object *answer, uint64_t tick)
{
	json_object *row;

	for_each_row(row, field(answer, "series")) {
		bool sent = !strcmp(text_of(row, "counter"), "tx_bytes");
		json_object *means = field(row, "mean");
		size_t count = length_of(means);

		for (size_t age = 1; age <= MIN(count, SERIES_LENGTH - 1); age++) {
			json_object *mean = json_object_array_get_idx(means, count - age);

			note_row(row, sent ? MEASURE_TX_BYTES : MEASURE_RX_BYTES, tick - age,
				 mean ? json_object_get_double(mean) : NAN);
		}
	}
}

void series_forget(uint64_t tick)
{
	struct lh_entry *entry, *next;

	if (!subjects)
		return;
	lh_foreach_safe(subjects, entry,
			next) if (((const struct series *)lh_entry_v(entry))->newest +
					  SERIES_LENGTH <=
				  tick) lh_table_delete_entry(subjects, entry);
}

double series_read(const char *subject, enum measure measure, uint64_t tick, double *points,
		   size_t count)
{
	const struct series *series = find(subject);
	const float *ring = series ? series->rings[measure] : NULL;
	double peak = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t at = tick - (count - 1 - i);

		/* A tick that is still to come is, unsigned, very old. */
		points[i] = ring && series->newest - at < SERIES_LENGTH ? ring[at % SERIES_LENGTH] :
									  NAN;
		peak = fmax(peak, points[i]);
	}
	return peak;
}
