// SPDX-License-Identifier: GPL-2.0
/* Sorts a chapter by column: one pass measures each column's strands, and a second fills them. */
#include "history/store/block.h"

struct tally {
	uint32_t subject, name;
	uint64_t base;
	uint32_t next_frame;	 /* the one after its latest entry */
	uint32_t place[STRANDS]; /* in the first pass a size, and in the second an offset */
};

struct sorter {
	struct bytes times, names, subjects;
	size_t frames, name_count, subject_count, column_count;
	struct tally *columns;
};

static void take_mark(struct sorter *sorter, struct span *chapter, enum chapter_mark mark)
{
	struct tally *column;

	switch (mark) {
	case MARK_FRAME:
		bytes_add_number(&sorter->times, span_number(chapter));
		sorter->frames++;
		break;
	case MARK_NAME:
		bytes_add_number(&sorter->names, span_number(chapter));
		bytes_add_text(&sorter->names, span_text(chapter));
		sorter->name_count++;
		break;
	case MARK_SUBJECT:
		bytes_add_text(&sorter->subjects, span_text(chapter));
		sorter->subject_count++;
		break;
	case MARK_COLUMN:
		column = APPEND(sorter->columns, sorter->column_count);
		column->subject = span_number(chapter) - 1;
		column->name = span_number(chapter) - 1;
		column->base = span_number(chapter);
		chapter->bad |= column->subject >= sorter->subject_count ||
				column->name >= sorter->name_count;
	}
}

static inline uint32_t skip_number(struct span *chapter)
{
	const uint8_t *start = chapter->at;

	while (chapter->at < chapter->end)
		if (*chapter->at++ < 0x80)
			return chapter->at - start;
	chapter->bad = true;
	return 0;
}

/* In a block a head has the number of frames passed over, where a chapter's has the column. */
static inline uint64_t block_head(struct tally *column, uint64_t head, uint32_t frames)
{
	uint64_t passed = frames - 1 - column->next_frame;

	column->next_frame = frames;
	return passed << HEAD_SHIFT | (head & (HAS_PACE | HAS_GRADE));
}

static bool measure(struct sorter *sorter, struct span chapter)
{
	while (chapter.at < chapter.end && !chapter.bad) {
		uint64_t head = span_number(&chapter), number = head >> HEAD_SHIFT;
		uint8_t written[NUMBER_SIZE_MAX];
		struct tally *column;

		if (!number) {
			struct span rest = chapter;

			take_mark(sorter, &rest, head);
			chapter = rest;
			continue;
		}
		if (number > sorter->column_count ||
		    sorter->columns[number - 1].next_frame >= sorter->frames)
			return false;

		column = &sorter->columns[number - 1];
		column->place[STRAND_HEADS] +=
			write_number(written, block_head(column, head, sorter->frames)) - written;
		if (head & HAS_GRADE)
			column->place[STRAND_HEADS] += skip_number(&chapter);
		column->place[STRAND_STEPS] += skip_number(&chapter);
		if (head & HAS_PACE)
			column->place[STRAND_PACES] += skip_number(&chapter);
	}
	return !chapter.bad;
}

static inline const uint8_t *copy_number(uint8_t *block, uint32_t *place, const uint8_t *at)
{
	uint8_t *to = block + *place;

	while ((*to++ = *at++) >= 0x80)
		;
	*place = to - block;
	return at;
}

/* The first pass has found the chapter sound. */
static void fill(struct tally *columns, struct span chapter, uint8_t *block)
{
	static const unsigned int numbers[] = {
		[MARK_FRAME] = 1, [MARK_NAME] = 1, [MARK_COLUMN] = 3
	};
	uint32_t frames = 0;

	while (chapter.at < chapter.end) {
		uint64_t head = span_number(&chapter);
		struct tally *column;
		uint32_t *place;

		if (head <= MARK_COLUMN) {
			frames += head == MARK_FRAME;
			for (unsigned int i = 0; i < numbers[head]; i++)
				skip_number(&chapter);
			if (head == MARK_NAME || head == MARK_SUBJECT)
				span_text(&chapter);
			continue;
		}

		column = &columns[(head >> HEAD_SHIFT) - 1];
		place = column->place;
		place[STRAND_HEADS] = write_number(block + place[STRAND_HEADS],
						   block_head(column, head, frames)) -
				      block;
		if (head & HAS_GRADE)
			chapter.at = copy_number(block, &place[STRAND_HEADS], chapter.at);
		chapter.at = copy_number(block, &place[STRAND_STEPS], chapter.at);
		if (head & HAS_PACE)
			chapter.at = copy_number(block, &place[STRAND_PACES], chapter.at);
	}
}

static void add_list(struct bytes *block, size_t count, const struct bytes *list)
{
	bytes_add_number(block, count);
	bytes_add(block, list->data, list->size);
}

/* Field by field, so that zstd sees one port's names repeat another's. */
static void add_columns(struct bytes *block, const struct sorter *sorter)
{
	const struct tally *columns = sorter->columns;
	size_t count = sorter->column_count;

	bytes_add_number(block, count);
	for (size_t i = 0; i < count; i++)
		bytes_add_number(block, columns[i].subject);
	for (size_t i = 0; i < count; i++)
		bytes_add_number(block, columns[i].name);
	for (size_t i = 0; i < count; i++)
		bytes_add_number(block, columns[i].base);
	for (size_t strand = 0; strand < STRANDS; strand++)
		for (size_t i = 0; i < count; i++)
			bytes_add_number(block, columns[i].place[strand]);
}

static void make_places(struct bytes *block, const struct sorter *sorter)
{
	size_t end = block->size;

	for (size_t strand = 0; strand < STRANDS; strand++) {
		for (size_t i = 0; i < sorter->column_count; i++) {
			struct tally *column = &sorter->columns[i];
			uint32_t size = column->place[strand];

			column->place[strand] = end;
			column->next_frame = 0;
			end += size;
		}
	}
	bytes_reserve(block, end - block->size);
	block->size = end;
}

bool block_from_chapter(struct bytes *block, struct span chapter)
{
	uint64_t start_us = span_number(&chapter);
	struct sorter sorter = {};
	bool sound = measure(&sorter, chapter);

	block->size = 0;
	if (sound) {
		bytes_add_number(block, start_us);
		add_list(block, sorter.frames, &sorter.times);
		add_list(block, sorter.name_count, &sorter.names);
		add_list(block, sorter.subject_count, &sorter.subjects);
		add_columns(block, &sorter);
		make_places(block, &sorter);
		if (sorter.columns)
			fill(sorter.columns, chapter, block->data);
	}
	bytes_free(&sorter.times);
	bytes_free(&sorter.names);
	bytes_free(&sorter.subjects);
	free(sorter.columns);
	return sound;
}
