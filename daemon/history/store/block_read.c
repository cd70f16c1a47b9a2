// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "history/store/block.h"

#define TIME_MAX_US (INT64_MAX / 4)

/* Every element takes at least a byte, which bounds what a damaged count can allocate. */
static void *list_new(struct span *bytes, size_t *count, size_t element_size)
{
	*count = span_number(bytes);
	if (*count > span_size(bytes)) {
		*count = 0;
		bytes->bad = true;
	}
	return must(calloc(*count + 1, element_size));
}

static int64_t later(struct span *bytes, int64_t time_us, uint64_t step_us)
{
	bytes->bad |= step_us > (uint64_t)(TIME_MAX_US - time_us);
	return bytes->bad ? time_us : time_us + (int64_t)step_us;
}

static void read_columns(struct block *block, struct span *bytes)
{
	struct block_column *columns = list_new(bytes, &block->column_count, sizeof(*columns));
	size_t count = block->column_count;
	struct span sizes;

	block->columns = columns;
	for (size_t i = 0; i < count; i++) {
		columns[i].subject = span_number(bytes);
		bytes->bad |= columns[i].subject >= block->subject_count;
	}
	for (size_t i = 0; i < count; i++) {
		columns[i].name = span_number(bytes);
		bytes->bad |= columns[i].name >= block->name_count;
	}
	for (size_t i = 0; i < count; i++)
		columns[i].base = span_number(bytes);

	sizes = *bytes;
	for (size_t i = 0; i < STRANDS * count; i++)
		span_number(bytes);
	for (size_t strand = 0; strand < STRANDS; strand++)
		for (size_t i = 0; i < count; i++)
			columns[i].strands[strand] = span_take(bytes, span_number(&sizes));
}

bool block_read(struct block *block, struct span bytes)
{
	int64_t start_us = later(&bytes, 0, span_number(&bytes));

	block->times_us = list_new(&bytes, &block->frames, sizeof(*block->times_us));
	block->times_us[0] = start_us;
	for (size_t i = 0; i < block->frames; i++)
		block->times_us[i + 1] = later(&bytes, block->times_us[i], span_number(&bytes));

	block->names = list_new(&bytes, &block->name_count, sizeof(*block->names));
	for (size_t i = 0; i < block->name_count; i++) {
		block->names[i].is_gauge = span_number(&bytes);
		block->names[i].text = span_text(&bytes);
	}

	block->subjects = list_new(&bytes, &block->subject_count, sizeof(*block->subjects));
	for (size_t i = 0; i < block->subject_count; i++)
		block->subjects[i] = span_text(&bytes);

	read_columns(block, &bytes);
	return !bytes.bad;
}

void block_free(struct block *block)
{
	free(block->times_us);
	free(block->names);
	free(block->subjects);
	free(block->columns);
	*block = (struct block){};
}

static void look_ahead(struct column_reader *reader, size_t first_frame)
{
	struct span *heads = &reader->strands[STRAND_HEADS];
	size_t frames = reader->block->frames;

	reader->frame = frames;
	if (!span_size(heads))
		return;
	reader->head = span_number(heads);
	reader->frame = MIN(first_frame + (reader->head >> HEAD_SHIFT), frames);
}

void column_open(struct column_reader *reader, const struct block *block,
		 const struct block_column *column)
{
	*reader = (struct column_reader){ .block = block, .stretch.total = column->base };
	memcpy(reader->strands, column->strands, sizeof(reader->strands));
	look_ahead(reader, 0);
}

static void take_entry(struct column_reader *reader)
{
	struct stretch *stretch = &reader->stretch;
	const int64_t *times_us = &reader->block->times_us[stretch->from];
	uint64_t step = unzigzag(span_number(&reader->strands[STRAND_STEPS]));
	bool paced = reader->head & HAS_PACE;

	if (reader->head & HAS_GRADE) {
		uint64_t grade = span_number(&reader->strands[STRAND_HEADS]);

		stretch->grade = grade < GRADE_COUNT ? grade : GRADE_ABSENT;
	}
	stretch->growth = stretch->total + step > stretch->total ? step : 0;
	stretch->total += step;

	if (paced) {
		uint64_t pace = span_number(&reader->strands[STRAND_PACES]);

		stretch->rate = pace_to_rate(pace, stretch->growth);
		stretch->has_rate = pace != PACE_UNKNOWN && isfinite(stretch->rate);
	} else {
		stretch->rate = (double)stretch->growth * US_PER_SEC /
				(double)MAX(times_us[1] - times_us[0], 1);
		stretch->has_rate = true;
	}

	look_ahead(reader, stretch->from + 1);
	stretch->to = paced || !stretch->growth ? reader->frame : stretch->from + 1;
}

bool column_next(struct column_reader *reader)
{
	struct stretch *stretch = &reader->stretch;

	do {
		stretch->from = stretch->to;
		if (stretch->from >= reader->block->frames)
			return false;

		if (stretch->from == reader->frame) {
			take_entry(reader);
		} else {
			stretch->to = reader->frame;
			stretch->growth = 0;
			stretch->rate = 0;
		}
	} while (stretch->grade == GRADE_ABSENT);
	return true;
}
