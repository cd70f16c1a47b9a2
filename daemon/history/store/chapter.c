// SPDX-License-Identifier: GPL-2.0
#include "history/store/chapter.h"

const char *name_text(unsigned int name)
{
	static const char *const more[NAME_COUNT - COUNTER_COUNT] = {
		"samples",	"registrations", "failed_registrations",
		"live_regions", "live_bytes",	 "gpu_bytes",
		"qps",		"active",
	};

	return name < COUNTER_COUNT ? counter_info[name].name : more[name - COUNTER_COUNT];
}

bool name_is_gauge(unsigned int name)
{
	return name < COUNTER_COUNT ? counter_info[name].is_gauge : name >= NAME_LIVE_REGIONS;
}

unsigned int name_find(const char *text)
{
	unsigned int name = 0;

	while (name < NAME_COUNT && strcmp(text, name_text(name)) != 0)
		name++;
	return name;
}

const char *grade_name(enum grade grade)
{
	static const char *const names[GRADE_COUNT] = {
		NULL, "ok", "estimated", "partial", "stale", "saturated",
	};

	return names[grade];
}

void chapter_begin(struct chapter *chapter, int64_t start_us)
{
	*chapter = (struct chapter){ .bytes = chapter->bytes, .time_us = start_us };
	chapter->bytes.size = 0;
	bytes_add_number(&chapter->bytes, start_us);
}

void chapter_add_frame(struct chapter *chapter, int64_t time_us)
{
	uint8_t *at = bytes_reserve(&chapter->bytes, 1 + NUMBER_SIZE_MAX);

	*at++ = MARK_FRAME;
	chapter->bytes.size = write_number(at, time_us - chapter->time_us) - chapter->bytes.data;
	chapter->time_us = time_us;
	chapter->frames++;
}

uint32_t chapter_add_subject(struct chapter *chapter, const char *description)
{
	bytes_add_number(&chapter->bytes, MARK_SUBJECT);
	bytes_add_text(&chapter->bytes, description);
	return ++chapter->subjects;
}

void chapter_add_column(struct chapter *chapter, struct column *column, uint32_t subject,
			unsigned int name)
{
	struct bytes *bytes = &chapter->bytes;

	if (!chapter->name_numbers[name]) {
		chapter->name_numbers[name] = ++chapter->names;
		bytes_add_number(bytes, MARK_NAME);
		bytes_add_number(bytes, name_is_gauge(name));
		bytes_add_text(bytes, name_text(name));
	}
	bytes_add_number(bytes, MARK_COLUMN);
	bytes_add_number(bytes, subject);
	bytes_add_number(bytes, chapter->name_numbers[name]);
	bytes_add_number(bytes, column->total);
	column->number = ++chapter->columns;
	column->grade = GRADE_ABSENT;
}

void chapter_end_column(struct chapter *chapter, struct column *column)
{
	if (column->number)
		chapter_add_entry(chapter, column, column->total, GRADE_ABSENT, NO_PACE);
	column->number = 0;
}
