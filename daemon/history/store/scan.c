// SPDX-License-Identifier: GPL-2.0
#include "history/store/scan.h"

#define ENTITIES_MAX 4096

/* A column that is wanted, and where it belongs. */
struct feed {
	struct entity *entity;
	unsigned int name;
	const struct block_column *column;
};

/* One block, and the frames of it that are wanted. */
struct pass {
	struct scan *scan;
	struct block block;
	size_t from, to;
};

static int entity_compare(const struct entity *a, const struct entity *b)
{
	return strcmp(a->name, b->name) ?: COMPARE(a->port, b->port);
}

RB_GENERATE(entity_tree, entity, node, entity_compare)

static void entity_free(struct scan *scan, struct entity *entity)
{
	RB_REMOVE(entity_tree, &scan->entities, entity);
	scan->count--;
	json_object_put(entity->description);
	free(entity->data);
	free(entity->name);
	free(entity);
}

/* The name under which the viewer knows it, or NULL if it is not wanted. */
static const char *name_for(const struct scan *scan, json_object *description, bool *is_hidden)
{
	const struct query *query = scan->query;
	uid_t uid = member_number(description, "uid");
	const char *name = member_text(description, "device");

	if (scan->table != TABLE_JOB_FRAMES)
		return query_wants_device(query, name) ? name : NULL;

	*is_hidden = !query->viewer.sees_all && uid != query->viewer.uid;
	name = *is_hidden ? OTHERS : member_text(description, "job");
	return (query->job && strcmp(query->job, name) != 0) || (scan->uid && *scan->uid != uid) ?
		       NULL :
		       name;
}

static struct entity *entity_of(struct scan *scan, const char *subject)
{
	CLEANUP(json_object_putp) json_object *description = json_tokener_parse(subject);
	bool is_hidden = false;
	struct entity key = { .name = (char *)name_for(scan, description, &is_hidden),
			      .port = member_number(description, "port") };
	struct entity *entity;

	if (!key.name || !json_object_is_type(description, json_type_object))
		return NULL;

	entity = RB_FIND(entity_tree, &scan->entities, &key);
	if (!entity && (scan->is_closed || scan->count == 2 * ENTITIES_MAX)) {
		scan->truncated = true;
		return NULL;
	}
	if (!entity) {
		entity = NEW(struct entity);
		entity->name = must(strdup(key.name));
		entity->port = key.port;
		RB_INSERT(entity_tree, &scan->entities, entity);
		scan->count++;
	}

	/* As in the live view, a job is its user's rather than root's. */
	if (!is_hidden &&
	    (member_number(description, "uid") || !member_number(entity->description, "uid"))) {
		json_object_put(entity->description);
		entity->description = json_object_get(description);
	}
	return entity;
}

/* Steps to the next stretch that is wanted, and cuts it to size. */
static bool next_stretch(const struct pass *pass, struct column_reader *reader, struct stretch *cut)
{
	do {
		if (!column_next(reader) || reader->stretch.from >= pass->to)
			return false;
	} while (reader->stretch.to <= pass->from);

	*cut = reader->stretch;
	cut->to = MIN(cut->to, pass->to);
	if (cut->from < pass->from) {
		cut->from = pass->from;
		cut->growth = 0;
	}
	return true;
}

static void add_to(struct stretch *sum, const struct stretch *part, size_t frame)
{
	sum->total += part->total;
	sum->growth += frame == part->from ? part->growth : 0;
	sum->rate += part->has_rate ? part->rate : 0;
	sum->has_rate |= part->has_rate;
	sum->grade = MAX(sum->grade, part->grade);
}

static void visit_feeds(const struct pass *pass, const struct feed *feeds, size_t count)
{
	CLEANUP(freep)
	struct stretch *sums = count > 1 ? must(calloc(pass->to, sizeof(*sums))) : NULL;
	struct scan *scan = pass->scan;
	struct column_reader reader;
	struct stretch stretch;

	for (size_t i = 0; i < count; i++) {
		column_open(&reader, &pass->block, feeds[i].column);
		while (next_stretch(pass, &reader, &stretch)) {
			if (!sums)
				scan->visit(scan, feeds->entity, feeds->name, &stretch);
			for (size_t frame = stretch.from; sums && frame < stretch.to; frame++)
				add_to(&sums[frame], &stretch, frame);
		}
	}
	for (size_t frame = pass->from; sums && frame < pass->to; frame++) {
		sums[frame].from = frame;
		sums[frame].to = frame + 1;
		if (sums[frame].grade)
			scan->visit(scan, feeds->entity, feeds->name, &sums[frame]);
	}
}

static int compare_feeds(const void *first, const void *second)
{
	const struct feed *a = first, *b = second;

	return COMPARE((uintptr_t)a->entity, (uintptr_t)b->entity) ?: COMPARE(a->name, b->name);
}

static bool is_in_pass(const struct pass *pass, const struct block_column *column)
{
	struct column_reader reader;

	column_open(&reader, &pass->block, column);
	return next_stretch(pass, &reader, &(struct stretch){});
}

/* Gives their number. A subject counts only if it has something in the wanted frames. */
static size_t find_feeds(const struct pass *pass, struct feed *feeds)
{
	const struct block *block = &pass->block;
	CLEANUP(freep) unsigned int *names = must(calloc(block->name_count + 1, sizeof(*names)));
	CLEANUP(freep) bool *present = must(calloc(block->subject_count + 1, sizeof(*present)));
	CLEANUP(freep)
	struct entity **entities = must(calloc(block->subject_count + 1, sizeof(struct entity *)));
	size_t count = 0;

	for (size_t i = 0; i < block->name_count; i++)
		names[i] = name_find(block->names[i].text);
	for (size_t i = 0; i < block->column_count; i++)
		if (!present[block->columns[i].subject])
			present[block->columns[i].subject] = is_in_pass(pass, &block->columns[i]);
	for (size_t i = 0; i < block->subject_count; i++)
		entities[i] = present[i] ? entity_of(pass->scan, block->subjects[i]) : NULL;

	for (size_t i = 0; i < block->column_count; i++) {
		const struct block_column *column = &block->columns[i];
		struct feed feed = { entities[column->subject], names[column->name], column };

		if (feed.entity && feed.name < NAME_COUNT && pass->scan->wanted[feed.name])
			feeds[count++] = feed;
	}
	return count;
}

static void visit_block(const struct pass *pass)
{
	CLEANUP(freep)
	struct feed *feeds = must(calloc(pass->block.column_count + 1, sizeof(*feeds)));
	size_t count = find_feeds(pass, feeds);

	qsort(feeds, count, sizeof(*feeds), compare_feeds);
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && !compare_feeds(&feeds[first], &feeds[next]))
			next++;
		visit_feeds(pass, &feeds[first], next - first);
	}
}

/* How many of the block's frames are at or before a time. */
static size_t frames_until(const struct block *block, int64_t time_ms)
{
	size_t count = 0;

	while (count < block->frames && block->times_us[count + 1] / US_PER_MS <= time_ms)
		count++;
	return count;
}

static int by_traffic(const void *first, const void *second)
{
	const struct entity *a = *(struct entity *const *)first,
			    *b = *(struct entity *const *)second;

	return COMPARE(b->bytes, a->bytes) ?: entity_compare(a, b);
}

static void keep_busiest(struct scan *scan, size_t kept)
{
	CLEANUP(freep)
	struct entity **list = must(calloc(scan->count + 1, sizeof(struct entity *)));
	struct entity *entity;
	size_t count = 0;

	RB_FOREACH(entity, entity_tree, &scan->entities)
		list[count++] = entity;
	qsort(list, count, sizeof(struct entity *), by_traffic);
	scan->truncated |= count > kept;
	while (count > kept)
		entity_free(scan, list[--count]);
}

static void weigh(struct scan *scan, struct entity *entity, unsigned int name,
		  const struct stretch *stretch)
{
	entity->bytes += (double)stretch->growth;
}

static bool visit_row(const struct item *row, void *data)
{
	CLEANUP(bytes_free) struct bytes bytes = {};
	struct pass pass = { data };
	struct scan *scan = data;

	if (store_block(row, &bytes, &pass.block)) {
		pass.from = frames_until(&pass.block, scan->range.since_ms);
		pass.to = frames_until(&pass.block, scan->range.until_ms);
	}
	if (pass.from < pass.to) {
		if (scan->is_moment) {
			pass.from = pass.to - 1;
			scan->moment_ms = pass.block.times_us[pass.to] / US_PER_MS;
		}
		scan->times_us = pass.block.times_us;
		scan->covered_from_us = row->first_ms * US_PER_MS;
		visit_block(&pass);
	}
	block_free(&pass.block);

	if (scan->visit == weigh && scan->count > ENTITIES_MAX)
		keep_busiest(scan, ENTITIES_MAX / 2);
	return !scan->moment_ms;
}

void scan_run(struct scan *scan)
{
	const struct selection selection = { scan->table, scan->range.since_ms,
					     scan->range.until_ms, .run = scan->run,
					     .oldest_first = !scan->is_moment };

	scan->moment_ms = 0;
	store_each(&selection, visit_row, scan);
}

void scan_choose_busiest(struct scan *scan, size_t count)
{
	struct scan first = *scan;

	memset(first.wanted, 0, sizeof(first.wanted));
	first.wanted[COUNTER_TX_BYTES] = first.wanted[COUNTER_RX_BYTES] = true;
	first.wanted[NAME_REGISTRATIONS] = true;
	first.visit = weigh;
	scan_run(&first);
	keep_busiest(&first, count);

	scan->entities = first.entities;
	scan->count = first.count;
	scan->truncated = first.truncated;
	scan->is_closed = true;
}

void scan_free(struct scan *scan)
{
	struct entity *entity, *next;

	RB_FOREACH_SAFE(entity, entity_tree, &scan->entities, next)
		entity_free(scan, entity);
}
