// SPDX-License-Identifier: GPL-2.0
/* Turns chapters into blocks, and saves what is waiting. */
#include "history/store/store.h"

#include <inttypes.h>

#include "history/store/packing.h"
#include "history/store/place.h"

#define WAITING_MAX (4 << 20)
#define COMMIT_MAX (256 << 10)

struct store store = { .waiting = TAILQ_HEAD_INITIALIZER(store.waiting) };

static size_t waiting_size;

/* How much of each growing chapter is in the file. */
static struct {
	size_t size;
	int64_t last_ms;
} saved[BLOCK_TABLES];

int64_t store_full_id(int64_t id)
{
	return !id || RUN_OF(id) ? id : (store.run ?: INT32_MAX) << RUN_SHIFT | id;
}

bool store_is_of_this_run(const struct item *row)
{
	return RUN_OF(row->id) == RUN_OF(store_full_id(1));
}

static void stop_waiting(struct item *item)
{
	TAILQ_REMOVE(&store.waiting, item, queued);
	waiting_size -= item_size(item);
	item_free(item);
}

/*
 * Findings and summaries are small and matter most, so frames go first. Last goes a row that
 * replaces another, since nothing else knows that the other is outdated.
 */
static void drop_one(void)
{
	struct item *item, *plain_row = NULL;

	TAILQ_FOREACH(item, &store.waiting, queued) {
		if (item->table < BLOCK_TABLES)
			break;
		if (!plain_row && (!item->replaces || item->replaces == item->id))
			plain_row = item;
	}
	item = item ?: plain_row ?: TAILQ_FIRST(&store.waiting);
	if (item->table == TABLE_PORT_FRAMES)
		store.report.lost_ms += item->last_ms - item->first_ms;
	stop_waiting(item);
}

static void add_row(struct item *item)
{
	struct item *earlier = NULL;

	if (item->replaces)
		TAILQ_FOREACH_REVERSE(earlier, &store.waiting, items, queued)
	if (earlier->id == item->replaces)
		break;
	if (earlier) {
		item->replaces = earlier->replaces;
		stop_waiting(earlier);
	}

	pack(item->table, &item->body);
	TAILQ_INSERT_TAIL(&store.waiting, item, queued);
	waiting_size += item_size(item);
}

static void add_block(struct item *chapter)
{
	struct bytes block = {};

	if (!block_from_chapter(&block, span_of(chapter->body.data, chapter->body.size))) {
		database_fail(&store.database, TROUBLE_DAMAGE, "its latest frames cannot be read");
		item_free(chapter);
		return;
	}
	bytes_free(&chapter->body);
	chapter->body = block;
	add_row(chapter);
}

static void end_chapter(enum table table)
{
	add_block(store.chapters[table]);
	store.chapters[table] = NULL;
	saved[table].size = 0;
}

void store_take(struct item *item)
{
	enum table table = item->table;
	bool ends = item->ends_chapter;
	struct item *chapter;

	if (table >= BLOCK_TABLES) {
		add_row(item);
		return;
	}

	if (store.chapters[table] && store.chapters[table]->id != item->id)
		end_chapter(table);
	chapter = store.chapters[table];
	if (chapter) {
		bytes_add(&chapter->body, item->body.data, item->body.size);
		chapter->last_ms = item->last_ms;
		item_free(item);
	} else {
		store.chapters[table] = item;
	}
	if (ends)
		end_chapter(table);
}

static struct item as_saved(const struct item *item)
{
	struct item row = *item;

	row.id = store_full_id(item->id);
	row.replaces = store_full_id(item->replaces);
	return row;
}

/* In parts, so that the log stays small however much has been waiting. */
static void commit_some(void)
{
	struct database *database = &store.database;
	struct item *rest = TAILQ_FIRST(&store.waiting);

	database_begin(database);

	/* With the run's first rows, so that the next daemon cannot take their ids. */
	if (database->runs < store.run)
		database_run(database, "UPDATE about SET runs = %" PRId64, store.run);
	for (size_t size = 0; rest && size < COMMIT_MAX; rest = TAILQ_NEXT(rest, queued)) {
		struct item row = as_saved(rest);

		database_put(database, &row);
		size += item_size(rest);
	}
	for (size_t table = 0; !rest && table < BLOCK_TABLES; table++) {
		if (store.chapters[table] && store.chapters[table]->body.size > saved[table].size) {
			struct item chapter = as_saved(store.chapters[table]);

			database_put_recent(database, &chapter, saved[table].size);
		}
	}
	database_commit(database);
	if (database->trouble)
		return;

	database->runs = MAX(database->runs, store.run);
	while (TAILQ_FIRST(&store.waiting) != rest)
		stop_waiting(TAILQ_FIRST(&store.waiting));
	for (size_t table = 0; !rest && table < BLOCK_TABLES; table++) {
		if (store.chapters[table]) {
			saved[table].size = store.chapters[table]->body.size;
			saved[table].last_ms = store.chapters[table]->last_ms;
		}
	}
}

/* Not at every commit: most replace a row and add a few frames, and an idle node does no more. */
static void trim_now_and_then(size_t added, bool at_once)
{
	static size_t untrimmed;

	untrimmed += added;
	if (!at_once && untrimmed < COMMIT_MAX / 16)
		return;
	untrimmed = 0;
	store.report.cap = place_cap(store.database.size);
	database_trim(&store.database, store.report.cap);
}

static void save_all(bool just_opened)
{
	struct database *database = &store.database;

	trim_now_and_then(0, just_opened);
	do {
		size_t before = waiting_size;

		commit_some();
		trim_now_and_then(before - waiting_size, false);
	} while (!database->trouble && !TAILQ_EMPTY(&store.waiting));

	if (!database->trouble)
		*store.report.problem = '\0';
}

static void open_and_save(void)
{
	struct database *database = &store.database;
	bool opens = !database->handle || !database->writable;

	if (opens) {
		store_open();
		memset(saved, 0, sizeof(saved));
		if (database->handle)
			database_each_recent(database, store.run, add_block);
	}
	if (database->handle && database->writable)
		save_all(opens);
}

void store_save(void)
{
	struct database *database = &store.database;

	/* A second try at once replaces a file that has gone or is damaged, and keeps one readable. */
	for (int try = 0; try < 2; try++) {
		open_and_save();
		if (!database->handle || !database->trouble)
			break;
		store_handle_trouble();
		if (database->handle)
			break;
	}
	while (waiting_size > WAITING_MAX && !TAILQ_EMPTY(&store.waiting))
		drop_one();
}

void store_close(void)
{
	struct database *database = &store.database;

	for (size_t table = 0; table < BLOCK_TABLES; table++)
		if (store.chapters[table])
			end_chapter(table);
	store_save();

	/* The log stays, empty, since without one a file on a read-only disk cannot be opened. */
	if (database->handle && database->writable)
		database_run(database, "PRAGMA wal_checkpoint(TRUNCATE)");
	database_close(database);
}

static void lower(int64_t *oldest_ms, int64_t time_ms)
{
	if (time_ms && (!*oldest_ms || time_ms < *oldest_ms))
		*oldest_ms = time_ms;
}

void store_report(struct store_report *report)
{
	const struct item *item = store.chapters[TABLE_PORT_FRAMES];
	const struct table_state *tables = store.database.tables;

	*report = store.report;
	report->bytes = store.database.size;
	lower(&report->oldest_frame_ms, tables[TABLE_PORT_FRAMES].oldest_ms);
	if (item) {
		lower(&report->oldest_frame_ms, item->first_ms);
		report->unsaved_ms = item->last_ms - (saved[TABLE_PORT_FRAMES].size ?
							      saved[TABLE_PORT_FRAMES].last_ms :
							      item->first_ms);
	}
	TAILQ_FOREACH(item, &store.waiting, queued) {
		if (item->table == TABLE_PORT_FRAMES) {
			lower(&report->oldest_frame_ms, item->first_ms);
			report->unsaved_ms += item->last_ms - item->first_ms;
		}
	}

	/* Not by jobs or findings, which may have begun before the daemon did. */
	report->oldest_ms = report->oldest_frame_ms;
	lower(&report->oldest_ms, tables[TABLE_PERIODS].oldest_ms);
	lower(&report->oldest_ms, tables[TABLE_EVENTS].oldest_ms);
}
