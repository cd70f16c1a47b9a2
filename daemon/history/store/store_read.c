// SPDX-License-Identifier: GPL-2.0
/* Reads the file and what is waiting for it as one. */
#include "history/store/packing.h"
#include "history/store/store.h"

static _Atomic uint64_t deadline;
static bool too_slow;

struct walk {
	const struct selection *selection;
	bool (*visit)(const struct item *row, void *data);
	void *data;
	int64_t *replaced; /* sorted */
	size_t replaced_count;
};

void store_read_until(uint64_t deadline_ns)
{
	deadline = deadline_ns;
}

char *store_end_reading(void)
{
	struct database *database = &store.database;
	char *reason = NULL;

	unpack_end();
	if (database->handle && database->trouble) {
		reason = format("cannot read %s: %s", store.report.path, database->reason);
		store_handle_trouble();
	} else if (too_slow) {
		reason = format("that takes too long to read; ask for a shorter time");
	}
	too_slow = false;
	return reason;
}

static bool may_go_on(void)
{
	too_slow |= now_ns() > deadline;
	return !too_slow && !(store.database.handle && store.database.trouble);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void note_replaced(struct walk *walk)
{
	const struct item *item;

	TAILQ_FOREACH(item, &store.waiting, queued)
		if (item->table == walk->selection->table && item->replaces)
			*APPEND(walk->replaced, walk->replaced_count) =
				store_full_id(item->replaces);
	if (walk->replaced)
		qsort(walk->replaced, walk->replaced_count, sizeof(int64_t), compare_ids);
}

static bool visit_saved(const struct item *row, void *data)
{
	const struct walk *walk = data;

	if (walk->replaced &&
	    bsearch(&row->id, walk->replaced, walk->replaced_count, sizeof(int64_t), compare_ids))
		return true;
	return may_go_on() && walk->visit(row, walk->data);
}

static bool visit_unsaved(const struct walk *walk, const struct item *item)
{
	const struct selection *selection = walk->selection;
	struct item row;

	if (!item || item->table != selection->table || item->last_ms < selection->since_ms ||
	    item->first_ms > selection->until_ms ||
	    (selection->name && strcmp(selection->name, item->name) != 0))
		return true;

	row = *item;
	row.id = store_full_id(item->id);
	return (selection->run && RUN_OF(row.id) != selection->run) ||
	       (may_go_on() && walk->visit(&row, walk->data));
}

static bool walk_waiting(const struct walk *walk)
{
	bool forward = walk->selection->oldest_first;
	const struct item *item =
		forward ? TAILQ_FIRST(&store.waiting) : TAILQ_LAST(&store.waiting, items);

	while (item && visit_unsaved(walk, item))
		item = forward ? TAILQ_NEXT(item, queued) : TAILQ_PREV(item, items, queued);
	return !item;
}

static bool walk_saved(struct walk *walk)
{
	return !store.database.handle ||
	       database_each(&store.database, walk->selection, visit_saved, walk);
}

void store_each(const struct selection *selection,
		bool (*visit)(const struct item *row, void *data), void *data)
{
	const struct item *chapter =
		selection->table < BLOCK_TABLES ? store.chapters[selection->table] : NULL;
	struct walk walk = { selection, visit, data };

	note_replaced(&walk);
	if (selection->oldest_first) {
		if (walk_saved(&walk) && walk_waiting(&walk))
			visit_unsaved(&walk, chapter);
	} else if (visit_unsaved(&walk, chapter) && walk_waiting(&walk)) {
		walk_saved(&walk);
	}
	free(walk.replaced);
}

static bool read_body(const struct item *row, struct bytes *body)
{
	const struct item *chapter = row->table < BLOCK_TABLES ? store.chapters[row->table] : NULL;
	CLEANUP(bytes_free) struct bytes fetched = {};
	const struct bytes *packed = row->body.size ? &row->body : &fetched;

	if (chapter && chapter->body.data == row->body.data)
		return block_from_chapter(body, span_of(row->body.data, row->body.size));
	if (!row->body.size)
		database_fetch(&store.database, row, &fetched);
	return unpack(row->table, span_of(packed->data, packed->size), body);
}

static bool check(bool sound)
{
	if (!sound)
		database_fail(&store.database, TROUBLE_DAMAGE, "a row cannot be unpacked");
	return sound;
}

json_object *store_document(const struct item *row)
{
	CLEANUP(bytes_free) struct bytes text = {};
	json_object *document =
		read_body(row, &text) ? json_tokener_parse((char *)text.data) : NULL;

	if (check(json_object_is_type(document, json_type_object)))
		return document;
	json_object_put(document);
	return NULL;
}

bool store_block(const struct item *row, struct bytes *bytes, struct block *block)
{
	return check(read_body(row, bytes) && block_read(block, span_of(bytes->data, bytes->size)));
}
