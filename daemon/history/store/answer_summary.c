// SPDX-License-Identifier: GPL-2.0
/*
 * /v1/summary: a job's rows added up. It has one for each of its users, for each run of the
 * daemon, and for each time that it came back after the model had forgotten it.
 */
#include "history/store/course.h"
#include "history/store/summary_sum.h"

/* A running job's row is written once a minute. Its frames have what came after the last. */
#define ROW_LAGS_MS (90 * MS_PER_SEC)

/* A finding may name a job for a while after it has gone. */
#define NAMED_AFTER_MS (120 * MS_PER_SEC)

struct sum {
	const struct request *request;
	json_object *row;   /* NULL until there is one */
	json_object *users; /* each user's rows so far, added up, by uid */
	struct interval times;
	int64_t start_ms, end_ms;
	int64_t stepped_ms; /* what steps of the clock have taken out of the time between them */
};

static void set_number(json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, must(json_object_new_uint64(number)));
}

static void raise_to(json_object *object, const char *key, double height)
{
	if (height > json_object_get_double(member(object, key))) {
		json_object_object_del(object, key);
		json_put_real(object, key, height);
	}
}

static void catch_up_counter(json_object *counter, const struct course *course)
{
	set_number(counter, "total", course->last.total);
	json_object_object_add(counter, "quality", json_text(grade_name(course->last.grade)));
	raise_to(counter, "peak", course->peak);
}

static void catch_up_from(json_object *row, const struct entity *entity)
{
	json_object *counters = member(row, "counters"),
		    *registrations = member(row, "registrations");
	int64_t later_ms = ((struct courses *)entity->data)->last_us / US_PER_MS -
			   member_number(row, "end_ms");

	if (!json_object_is_type(counters, json_type_object) ||
	    !json_object_is_type(registrations, json_type_object))
		return;

	for (size_t id = 0; id < TRAFFIC_COUNT; id++)
		if (course_of(entity, id))
			catch_up_counter(member(counters, name_text(id)) ?:
						 json_put_object(counters, name_text(id)),
					 course_of(entity, id));
	if (course_of(entity, NAME_REGISTRATIONS))
		catch_up_counter(registrations, course_of(entity, NAME_REGISTRATIONS));
	if (course_of(entity, NAME_FAILED))
		set_number(registrations, "failed", course_of(entity, NAME_FAILED)->last.total);
	set_number(row, "end_ms", member_number(row, "end_ms") + later_ms);
	set_number(row, "duration_ms", member_number(row, "duration_ms") + later_ms);
}

/* For a job that was running when its daemon went. */
static void cut_short(json_object *row, const struct item *item, const struct query *query)
{
	int64_t saved_ms = member_number(row, "end_ms");
	CLEANUP(scan_free)
	struct scan scan = { query,
			     TABLE_JOB_FRAMES,
			     { saved_ms, saved_ms + ROW_LAGS_MS },
			     .run = RUN_OF(item->id),
			     .uid = &item->uid };
	json_object *objects[] = { row, member(row, "registrations") };

	courses_follow(&scan);
	if (scan.count && RB_ROOT(&scan.entities)->data)
		catch_up_from(row, RB_ROOT(&scan.entities));

	json_object_object_add(row, "active", must(json_object_new_boolean(false)));
	json_put_bool(row, "cut_short", true);
	for (size_t i = 0; i < ARRAY_SIZE(objects) && objects[i]; i++) {
		json_object_object_foreach(objects[i], key, value)
			if (summary_is_level(key))
				json_object_set_uint64(value, 0);
	}
}

static bool take_row(const struct item *item, void *data)
{
	struct sum *sum = data;
	const struct query *query = sum->request->query;
	CLEANUP(freep) char *user = format("%u", item->uid);
	int64_t stepped_ms;
	CLEANUP(json_object_putp) json_object *row = NULL;
	json_object *own;

	if (!query->viewer.sees_all && query->viewer.uid != item->uid)
		return true;
	row = store_document(item);
	if (!row)
		return false;
	if (member_is_true(row, "active") && !store_is_of_this_run(item))
		cut_short(row, item, query);

	if (!sum->row) {
		sum->row = must(json_object_new_object());
		sum->start_ms = sum->times.since_ms = INT64_MAX;
	}
	sum->start_ms = MIN(sum->start_ms, member_number(row, "start_ms"));
	sum->end_ms = MAX(sum->end_ms, member_number(row, "end_ms"));
	sum->times.since_ms = MIN(sum->times.since_ms, item->first_ms);
	sum->times.until_ms = MAX(sum->times.until_ms, item->last_ms);

	stepped_ms = member_number(row, "duration_ms") - member_number(row, "end_ms") +
		     member_number(row, "start_ms");
	if (llabs(stepped_ms) > llabs(sum->stepped_ms))
		sum->stepped_ms = stepped_ms;

	own = member(sum->users, user);
	if (!own) {
		own = must(json_object_new_object());
		json_object_object_add(sum->users, user, own);
	}
	summary_add(sum->row, row, member(row, "base"), own);

	/* Only a user's latest row says whether their end was seen. */
	json_object_object_del(own, "cut_short");
	summary_add(own, row, member(row, "base"), own);
	return true;
}

static void put_mean(json_object *counter, double seconds)
{
	double mean = json_object_get_double(member(counter, "total")) / seconds;

	if (seconds > 0 && json_object_is_type(counter, json_type_object)) {
		json_put_real(counter, "rate", mean);
		raise_to(counter, "peak", mean);
	}
}

static void finish(struct sum *sum)
{
	static const char *const inner[] = { "base", "start_ms", "end_ms", "duration_ms",
					     "cut_short" };
	double seconds = (double)MAX(sum->end_ms - sum->start_ms + sum->stepped_ms, 0) / MS_PER_SEC;
	json_object *row = sum->row, *counters = member(row, "counters");
	bool active = member_is_true(row, "active"), was_cut = false, truncated;

	for (size_t i = 0; i < ARRAY_SIZE(inner); i++)
		json_object_object_del(row, inner[i]);
	if (!sum->request->query->viewer.sees_all)
		json_object_object_del(row, "peers");
	if (json_object_is_type(counters, json_type_object)) {
		json_object_object_foreach(counters, name, counter) {
			(void)name;
			put_mean(counter, seconds);
		}
	}
	put_mean(member(row, "registrations"), seconds);

	json_object_object_foreach(sum->users, user, own) {
		(void)user;
		was_cut |= member_is_true(own, "cut_short");
	}
	json_put(row, "start", json_wall_time(sum->start_ms));
	json_put(row, "end", active ? NULL : json_wall_time(sum->end_ms));
	json_put_real(row, "duration_s", seconds);
	json_put_bool(row, "cut_short", was_cut && !active);

	sum->times.until_ms += NAMED_AFTER_MS;
	json_put(row, "findings", findings_between(sum->request, sum->times, &truncated));
	json_put_bool(row, "truncated", truncated);
}

void answer_summary(struct request *request)
{
	const char *job = request->query->job;
	struct sum sum = { request, .users = must(json_object_new_object()) };

	store_each(&(struct selection){ TABLE_JOBS, 0, TIME_MAX_MS, job, .oldest_first = true },
		   take_row, &sum);
	if (sum.row) {
		finish(&sum);
		print_fields(request->out, sum.row);
		print_end(request->out);
	} else {
		request_refuse(request, HTTP_NOT_FOUND,
			       format("history has no job '%s'%s that used RDMA on this node", job,
				      request->query->viewer.sees_all ? "" : " of yours"));
	}
	json_object_put(sum.users);
}
