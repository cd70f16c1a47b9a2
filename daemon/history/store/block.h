/* SPDX-License-Identifier: GPL-2.0 */
/* A block is a chapter sorted by column, which packs better and lets a reader skip. */
#ifndef RDMASCOPE_STORE_BLOCK_H
#define RDMASCOPE_STORE_BLOCK_H

#include "history/store/format.h"

enum strand {
	STRAND_HEADS,
	STRAND_STEPS,
	STRAND_PACES,
	STRANDS
};

struct block_name {
	const char *text;
	bool is_gauge;
};

struct block_column {
	uint32_t subject; /* these two count from 0 */
	uint32_t name;
	uint64_t base;
	struct span strands[STRANDS];
};

/* It points into the bytes that it was read from. */
struct block {
	int64_t *times_us; /* frame i ends at times_us[i + 1] */
	struct block_name *names;
	const char **subjects;
	struct block_column *columns;
	size_t frames, name_count, subject_count, column_count;
};

/* The frames from one up to another, in which a column stays the same. */
struct stretch {
	size_t from, to;
	uint64_t total;
	uint64_t growth; /* in the first of them */
	double rate;
	bool has_rate;
	enum grade grade;
};

struct column_reader {
	const struct block *block;
	struct span strands[STRANDS];
	struct stretch stretch;
	uint64_t head; /* of the entry that comes next, */
	size_t frame;  /* and its frame */
};

/* These two give false for damaged input. */
bool block_from_chapter(struct bytes *block, struct span chapter);
bool block_read(struct block *block, struct span bytes);
void block_free(struct block *block);

/* Steps reader->stretch through the frames in which the column is present. */
void column_open(struct column_reader *reader, const struct block *block,
		 const struct block_column *column);
bool column_next(struct column_reader *reader);

#endif
