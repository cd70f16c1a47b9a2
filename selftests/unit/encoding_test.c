// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of history's encoding: what is written is what is read, and damage does no harm. */
#include <math.h>

#include "kselftest_harness.h"

#include "history/store/block.h"
#include "history/store/chapter.h"
#include "history/store/packing.h"
#include "history/store/wall_time.h"

#define SEEDS 200
#define FRAMES_MAX 80
#define COLUMNS_MAX 70

/* What one column is in one frame. */
struct cell {
	uint64_t total, growth;
	double rate;
	bool has_rate;
	enum grade grade;
};

struct truth {
	size_t frames, columns;
	int64_t times_us[FRAMES_MAX + 1];
	size_t sizes[FRAMES_MAX]; /* of the chapter after each frame */
	unsigned int names[COLUMNS_MAX];
	struct cell cells[COLUMNS_MAX][FRAMES_MAX];
	struct chapter chapter;
};

static uint64_t below(uint64_t limit)
{
	return ((uint64_t)mrand48() << 32 ^ (uint32_t)mrand48()) % limit;
}

/* As likely to have few bits as many. */
static uint64_t any_size(unsigned int most_bits)
{
	return below(UINT64_MAX) >> (64 - most_bits) >> below(most_bits);
}

static void change(struct truth *truth, struct column *column, struct cell *cell, bool *holds)
{
	const int64_t *times_us = &truth->times_us[truth->chapter.frames];
	uint64_t total = below(8) ? column->total + any_size(63) : any_size(64);
	uint64_t span_ns = (1 + any_size(20)) * PACE_UNIT_NS, pace = NO_PACE;

	*cell = (struct cell){ total, total > column->total ? total - column->total : 0,
			       .has_rate = true,
			       .grade = below(4) ? GRADE_OK : below(GRADE_COUNT) };
	cell->rate = (double)cell->growth * 1e6 / (double)(times_us[0] - times_us[-1]);
	switch (below(4)) {
	case 0:
		pace = PACE_UNKNOWN;
		cell->has_rate = false;
		break;
	case 1:
		cell->rate = (double)any_size(50) / 1000;
		pace = pace_of_rate(cell->rate);
		break;
	case 2:
		cell->rate = (double)cell->growth * 1e9 / (double)span_ns;
		pace = pace_of_time(span_ns);
	}
	*holds = pace != NO_PACE;
	chapter_add_entry(&truth->chapter, column, total, cell->grade, pace);
}

static struct truth *invent(long seed)
{
	struct truth *truth = NEW(struct truth);
	struct column columns[COLUMNS_MAX] = {};
	bool holds[COLUMNS_MAX] = {};

	srand48(seed);
	truth->frames = 1 + below(FRAMES_MAX);
	truth->times_us[0] = (int64_t)any_size(52);
	chapter_begin(&truth->chapter, truth->times_us[0]);

	for (size_t frame = 0; frame < truth->frames; frame++) {
		truth->times_us[frame + 1] = truth->times_us[frame] + 1 + (int64_t)any_size(24);
		chapter_add_frame(&truth->chapter, truth->times_us[frame + 1]);
		while (truth->columns < COLUMNS_MAX && below(3)) {
			if (!truth->chapter.subjects || !below(4))
				chapter_add_subject(&truth->chapter, "{}");
			columns[truth->columns].total = any_size(64);
			truth->names[truth->columns] = below(NAME_COUNT);
			chapter_add_column(&truth->chapter, &columns[truth->columns],
					   truth->chapter.subjects, truth->names[truth->columns]);
			truth->columns++;
		}
		for (size_t i = 0; i < truth->columns; i++) {
			struct cell *cell = &truth->cells[i][frame];

			*cell = frame ? cell[-1] : *cell;
			cell->growth = 0;
			cell->rate = holds[i] ? cell->rate : 0;
			if (!below(1 + i))
				change(truth, &columns[i], cell, &holds[i]);
		}
		truth->sizes[frame] = truth->chapter.bytes.size;
	}
	return truth;
}

static void forget(struct truth *truth)
{
	bytes_free(&truth->chapter.bytes);
	free(truth);
}

static bool agrees(const struct cell *cell, const struct stretch *stretch, size_t frame)
{
	return cell->grade == stretch->grade && cell->total == stretch->total &&
	       cell->growth == (frame == stretch->from ? stretch->growth : 0) &&
	       cell->has_rate == stretch->has_rate &&
	       (!cell->has_rate || fabs(cell->rate - stretch->rate) <= cell->rate / 60000);
}

static bool column_agrees(const struct block *block, size_t column, const struct truth *truth)
{
	const struct block_name *name = &block->names[block->columns[column].name];
	struct column_reader reader;
	size_t present = 0;

	for (size_t frame = 0; frame < block->frames; frame++)
		present += truth->cells[column][frame].grade != GRADE_ABSENT;

	column_open(&reader, block, &block->columns[column]);
	while (column_next(&reader))
		for (size_t frame = reader.stretch.from; frame < reader.stretch.to;
		     frame++, present--)
			if (!agrees(&truth->cells[column][frame], &reader.stretch, frame))
				return false;
	return !present && name_find(name->text) == truth->names[column] &&
	       name->is_gauge == name_is_gauge(truth->names[column]);
}

/* A killed daemon leaves the first frames of a chapter. */
TEST(any_first_frames_are_read_as_they_were_written)
{
	for (long seed = 0; seed < SEEDS; seed++) {
		struct truth *truth = invent(seed);
		size_t frames = seed % 2 ? truth->frames : 1 + below(truth->frames);
		CLEANUP(bytes_free) struct bytes packed = {}, unpacked = {};
		CLEANUP(block_free) struct block block = {};

		ASSERT_TRUE(block_from_chapter(
			&packed, span_of(truth->chapter.bytes.data, truth->sizes[frames - 1])));
		pack(TABLE_PORT_FRAMES, &packed);
		ASSERT_TRUE(
			unpack(TABLE_PORT_FRAMES, span_of(packed.data, packed.size), &unpacked));
		ASSERT_TRUE(block_read(&block, span_of(unpacked.data, unpacked.size)));

		ASSERT_EQ(block.frames, frames);
		ASSERT_EQ(memcmp(block.times_us, truth->times_us, (frames + 1) * sizeof(int64_t)),
			  0);
		if (frames == truth->frames)
			ASSERT_EQ(block.column_count, truth->columns);
		for (size_t i = 0; i < block.column_count; i++) {
			ASSERT_TRUE(column_agrees(&block, i, truth))
			TH_LOG("seed %ld, column %zu", seed, i);
		}
		forget(truth);
	}
}

/* In a buffer of its exact size, so that the sanitizer sees a read past it. */
static struct bytes damaged(const struct bytes *sound)
{
	size_t size = below(4) ? sound->size : 1 + below(sound->size);
	struct bytes copy = { memcpy(must(malloc(size)), sound->data, size), size, size };

	copy.data[below(size)] ^= 1 + below(UINT8_MAX);
	return copy;
}

static bool stays_in_bounds(const struct bytes *bytes)
{
	CLEANUP(block_free) struct block block = {};
	struct column_reader reader;

	if (!block_read(&block, span_of(bytes->data, bytes->size)))
		return true;
	for (size_t i = 0; i < block.column_count; i++) {
		column_open(&reader, &block, &block.columns[i]);
		while (column_next(&reader))
			if (reader.stretch.from >= reader.stretch.to ||
			    reader.stretch.to > block.frames || reader.stretch.grade >= GRADE_COUNT)
				return false;
	}
	return true;
}

TEST(damage_is_refused_or_stays_in_bounds)
{
	for (long seed = 0; seed < SEEDS; seed++) {
		struct truth *truth = invent(seed);
		const struct bytes *chapter = &truth->chapter.bytes;
		CLEANUP(bytes_free) struct bytes block = {};

		ASSERT_TRUE(block_from_chapter(&block, span_of(chapter->data, chapter->size)));
		for (int round = 0; round < 10; round++) {
			CLEANUP(bytes_free) struct bytes bad_chapter = damaged(chapter), made = {};
			CLEANUP(bytes_free) struct bytes bad_block = damaged(&block);

			ASSERT_TRUE(stays_in_bounds(&bad_block));
			if (block_from_chapter(&made, span_of(bad_chapter.data, bad_chapter.size)))
				ASSERT_TRUE(stays_in_bounds(&made));
		}
		forget(truth);
	}
}

TEST(a_damaged_body_is_never_taken_for_another)
{
	static const char text[] = "{\"job\":\"slurm:4101\",\"uid\":1000,\"active\":false}";
	CLEANUP(bytes_free) struct bytes body = {}, unpacked = {};

	srand48(1);
	bytes_add(&body, text, strlen(text));
	pack(TABLE_JOBS, &body);
	for (int round = 0; round < 10 * SEEDS; round++) {
		CLEANUP(bytes_free) struct bytes bad = damaged(&body);

		if (unpack(TABLE_JOBS, span_of(bad.data, bad.size), &unpacked))
			ASSERT_STREQ((char *)unpacked.data, text);
	}
}

/* The numbers are those of `date -u -d TIME +%s%3N`. */
TEST(times)
{
	static const struct {
		const char *text;
		int64_t time_ms;
	} sound[] = {
		{ "1700000000", 1700000000000 },
		{ "1700000000.2509", 1700000000250 },
		{ "2023-11-14T22:13:20Z", 1700000000000 },
		{ "2023-11-14t22:13:20.25z", 1700000000250 },
		{ "2023-11-14 23:13:20+01:00", 1700000000000 },
		{ "2023-11-15T03:43:20 05:30", 1700000000000 },
		{ "2023-11-14T14:13:20-08:00", 1700000000000 },
	};
	static const char *const refused[] = {
		"-5",
		"1e9",
		"17.",
		"1700000000000",
		"yesterday",
		"2023-11-14",
		"2023-11-14T22:13:20",
		"2023-02-30T00:00:00Z",
		"2023-11-14T25:00:00Z",
		"2023-11-14T22:13:20Zulu",
	};
	int64_t time_ms;

	for (size_t i = 0; i < ARRAY_SIZE(sound); i++) {
		ASSERT_TRUE(parse_wall_time(sound[i].text, &time_ms));
		EXPECT_EQ(time_ms, sound[i].time_ms);
	}
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_FALSE(parse_wall_time(refused[i], &time_ms)) TH_LOG("%s", refused[i]);
	}
	EXPECT_STREQ(wall_time_text(1700000000250).text, "2023-11-14T22:13:20.250000Z");
}

TEST_HARNESS_MAIN
