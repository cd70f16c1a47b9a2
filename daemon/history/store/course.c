// SPDX-License-Identifier: GPL-2.0
#include "history/store/course.h"

_Static_assert(NAME_COUNT <= UINT8_MAX, "a name's place is a byte");

const struct course *course_of(const struct entity *entity, unsigned int name)
{
	const struct courses *courses = entity->data;

	return courses && courses->places[name] ? &courses->list[courses->places[name] - 1] : NULL;
}

static struct course *course_get(struct entity *entity, unsigned int name)
{
	struct courses *courses = entity->data ?: NEW(struct courses);

	if (!courses->places[name]) {
		courses = must(realloc(courses, sizeof(*courses) + (courses->count + 1) *
									   sizeof(struct course)));
		courses->list[courses->count] = (struct course){};
		courses->places[name] = ++courses->count;
	}
	entity->data = courses;
	return &courses->list[courses->places[name] - 1];
}

static void follow(struct scan *scan, struct entity *entity, unsigned int name,
		   const struct stretch *stretch)
{
	struct course *course = course_get(entity, name);
	struct courses *courses = entity->data;
	int64_t first_us = scan->times_us[stretch->from + 1], last_us = scan->times_us[stretch->to];
	bool is_gauge = name_is_gauge(name);
	double height = is_gauge ? (double)stretch->total : stretch->rate;

	courses->first_us = MIN(courses->first_us ?: first_us, first_us);
	courses->last_us = MAX(courses->last_us, last_us);
	course->last = *stretch;
	course->worst = MAX(course->worst, stretch->grade);
	course->growth += stretch->growth;
	course->elapsed_us += last_us - scan->times_us[stretch->from];
	if ((is_gauge || stretch->has_rate) && (!course->has_rate || height > course->peak)) {
		course->peak = height;
		course->peak_us = first_us;
		course->has_rate = true;
	}
}

void courses_follow(struct scan *scan)
{
	memset(scan->wanted, true, sizeof(scan->wanted));
	scan->visit = follow;
	scan_run(scan);
}
