// SPDX-License-Identifier: GPL-2.0
/* Puts rows into the file, finds them, and drops the oldest. */
#include <inttypes.h>

#include "history/store/database.h"
#include "history/store/place.h"

#define PAGE_BYTES 4096

/* What a row takes beyond its body, with its indexes. */
#define ROW_OVERHEAD 96

#define TRIM_BYTES (64 << 10)
#define SHRINK_PAGES 64

/* In percent of the cap. A table may use what the others leave. */
static const unsigned int shares[TABLE_COUNT] = {
	[TABLE_PORT_FRAMES] = 62, [TABLE_JOB_FRAMES] = 10, [TABLE_PORT_SAMPLES] = 3,
	[TABLE_FINDINGS] = 3,	  [TABLE_VERSIONS] = 2,	   [TABLE_JOBS] = 16,
	[TABLE_EVENTS] = 2,	  [TABLE_PERIODS] = 2,
};

static void find_oldest(struct database *database, enum table table)
{
	database->tables[table].oldest_ms = database_number(
		database, "SELECT first_ms FROM %s ORDER BY last_ms LIMIT 1", table_names[table]);
}

static int64_t file_bytes(struct database *database)
{
	return database->size = database_number(database, "PRAGMA page_count") * PAGE_BYTES;
}

static void keep_stock(struct database *database)
{
	for (size_t table = 0; !database->trouble && table < TABLE_COUNT; table++)
		database->tables[table].bytes_before = database->tables[table].bytes;
}

void database_take_stock(struct database *database)
{
	for (size_t table = 0; table < TABLE_COUNT; table++) {
		database->tables[table].bytes =
			database_number(database, "SELECT sum(length(body) + %d) FROM %s",
					ROW_OVERHEAD, table_names[table]);
		find_oldest(database, table);
	}
	keep_stock(database);
	file_bytes(database);
}

void database_begin(struct database *database)
{
	int moved = false;

	sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved)
		database_fail(database, TROUBLE_DISK, "it has been moved or deleted");
	database->begin = database->begin ?: database_prepare(database, "BEGIN");
	database_step(database, database->begin);
}

void database_commit(struct database *database)
{
	database->commit = database->commit ?: database_prepare(database, "COMMIT");
	database_step(database, database->commit);
	keep_stock(database);
}

void database_roll_back(struct database *database)
{
	database->trouble = TROUBLE_NONE;
	if (!sqlite3_get_autocommit(database->handle))
		database_run(database, "ROLLBACK");
	for (size_t table = 0; table < TABLE_COUNT; table++) {
		database->tables[table].bytes = database->tables[table].bytes_before;
		find_oldest(database, table);
	}
	file_bytes(database);
}

static void delete_row(struct database *database, enum table table, int64_t id)
{
	struct table_state *state = &database->tables[table];
	const char *name = table_names[table];

	if (!state->delete) {
		state->measure = database_prepare(database,
						  "SELECT length(body) FROM %s WHERE id = ?", name);
		state->delete = database_prepare(database, "DELETE FROM %s WHERE id = ?", name);
	}
	sqlite3_bind_int64(state->measure, 1, id);
	while (database_step(database, state->measure))
		state->bytes -= sqlite3_column_int64(state->measure, 0) + ROW_OVERHEAD;
	sqlite3_bind_int64(state->delete, 1, id);
	database_step(database, state->delete);
}

static void forget_recent(struct database *database, int64_t block)
{
	database_run(database, "DELETE FROM recent WHERE block = %" PRId64, block);
}

void database_put(struct database *database, const struct item *item)
{
	struct table_state *state = &database->tables[item->table];

	if (item->replaces)
		delete_row(database, item->table, item->replaces);
	if (item->table < BLOCK_TABLES)
		forget_recent(database, item->id);

	/* A commit that was reported as failed may have got through. */
	if (!state->insert)
		state->insert =
			database_prepare(database, "REPLACE INTO %s VALUES (?, ?, ?, ?, ?, ?)",
					 table_names[item->table]);
	sqlite3_bind_int64(state->insert, 1, item->id);
	sqlite3_bind_int64(state->insert, 2, item->first_ms);
	sqlite3_bind_int64(state->insert, 3, item->last_ms);
	sqlite3_bind_text(state->insert, 4, item->name, -1, SQLITE_STATIC);
	if (item->table == TABLE_JOBS)
		sqlite3_bind_int64(state->insert, 5, item->uid);
	sqlite3_bind_blob64(state->insert, 6, item->body.data, item->body.size, SQLITE_STATIC);
	database_step(database, state->insert);

	state->bytes += (int64_t)item->body.size + ROW_OVERHEAD;
	state->oldest_ms = MIN(state->oldest_ms ?: INT64_MAX, item->first_ms);
}

void database_put_recent(struct database *database, const struct item *chapter, size_t offset)
{
	if (!offset)
		forget_recent(database, chapter->id);
	if (!database->add_recent)
		database->add_recent =
			database_prepare(database, "INSERT INTO recent VALUES (?, ?, ?, ?, ?)");
	sqlite3_bind_int64(database->add_recent, 1, chapter->id);
	sqlite3_bind_text(database->add_recent, 2, table_names[chapter->table], -1, SQLITE_STATIC);
	sqlite3_bind_int64(database->add_recent, 3, chapter->first_ms);
	sqlite3_bind_int64(database->add_recent, 4, chapter->last_ms);
	sqlite3_bind_blob64(database->add_recent, 5, chapter->body.data + offset,
			    chapter->body.size - offset, SQLITE_STATIC);
	database_step(database, database->add_recent);
}

static void add_blob(struct bytes *bytes, sqlite3_stmt *statement, int column)
{
	const void *blob = sqlite3_column_blob(statement, column);

	bytes_add(bytes, blob, sqlite3_column_bytes(statement, column));
}

void database_each_recent(struct database *database, int64_t run,
			  void (*take)(struct item *chapter))
{
	for (size_t table = 0; table < BLOCK_TABLES; table++) {
		CLEANUP(sqlite3_finalizep)
		sqlite3_stmt *pieces = database_prepare(
			database,
			"SELECT block, first_ms, last_ms, frames FROM recent WHERE of_table = '%s' "
			"AND block >> %d BETWEEN 1 AND %" PRId64 " ORDER BY rowid",
			table_names[table], RUN_SHIFT, run - 1);
		bool more = database_step(database, pieces);

		while (more) {
			struct item *chapter = NEW(struct item);

			chapter->table = table;
			chapter->id = chapter->replaces = sqlite3_column_int64(pieces, 0);
			chapter->first_ms = sqlite3_column_int64(pieces, 1);
			do {
				chapter->last_ms = sqlite3_column_int64(pieces, 2);
				add_blob(&chapter->body, pieces, 3);
				more = database_step(database, pieces);
			} while (more && sqlite3_column_int64(pieces, 0) == chapter->id);
			take(chapter);
		}
	}
}

static enum table most_over_its_share(const struct database *database)
{
	enum table worst = 0;

	for (size_t table = 1; table < TABLE_COUNT; table++)
		if (database->tables[table].bytes * shares[worst] >
		    database->tables[worst].bytes * shares[table])
			worst = table;
	return worst;
}

/* By id and not by time, so that a clock that was wrong for a while costs nothing. */
static bool drop_oldest(struct database *database, enum table table)
{
	sqlite3_stmt *rows = database_prepare(
		database, "SELECT id, length(body) FROM %s ORDER BY id", table_names[table]);
	int64_t last = 0, bytes = 0;

	while (bytes < TRIM_BYTES && database_step(database, rows)) {
		last = sqlite3_column_int64(rows, 0);
		bytes += sqlite3_column_int64(rows, 1) + ROW_OVERHEAD;
	}
	sqlite3_finalize(rows);

	database_run(database, "DELETE FROM %s WHERE id <= %" PRId64, table_names[table], last);
	database->tables[table].bytes -= bytes;
	keep_stock(database);
	find_oldest(database, table);
	return bytes;
}

void database_trim(struct database *database, int64_t cap)
{
	int64_t room = cap - LOG_ROOM;

	while (file_bytes(database) > room - TRIM_BYTES) {
		int64_t unused = database_number(database, "PRAGMA freelist_count") * PAGE_BYTES;

		if (database->size - unused > room - 2 * TRIM_BYTES) {
			if (!drop_oldest(database, most_over_its_share(database)))
				return;
		} else if (database->size > room) {
			int64_t before = database->size;

			database_run(database, "PRAGMA incremental_vacuum(%d)", SHRINK_PAGES);
			if (file_bytes(database) == before)
				return;
		} else {
			return;
		}
	}
}

/* The index of times narrows the ids down, and their order then needs no sorting. */
static sqlite3_stmt *select_rows(struct database *database, const struct selection *selection)
{
	const char *table = table_names[selection->table];
	CLEANUP(freep)
	char *ids = format("id BETWEEN (SELECT min(+id) FROM %1$s INDEXED BY %1$s_by_time "
			   "WHERE last_ms >= ?1 AND first_ms <= ?2) AND (SELECT max(+id) FROM %1$s "
			   "INDEXED BY %1$s_by_time WHERE last_ms >= ?1 AND first_ms <= ?2)",
			   table);
	sqlite3_stmt *rows = database_prepare(
		database,
		"SELECT id, first_ms, last_ms, name, uid FROM %s WHERE %s AND +last_ms >= ?1 "
		"AND +first_ms <= ?2 AND ?3 IN (0, id >> %d) ORDER BY id %s",
		table, selection->name ? "name = ?4" : ids, RUN_SHIFT,
		selection->oldest_first ? "ASC" : "DESC");

	sqlite3_bind_int64(rows, 1, selection->since_ms);
	sqlite3_bind_int64(rows, 2, selection->until_ms);
	sqlite3_bind_int64(rows, 3, selection->run);
	if (selection->name)
		sqlite3_bind_text(rows, 4, selection->name, -1, SQLITE_STATIC);
	return rows;
}

bool database_each(struct database *database, const struct selection *selection,
		   bool (*visit)(const struct item *row, void *data), void *data)
{
	CLEANUP(sqlite3_finalizep) sqlite3_stmt *rows = select_rows(database, selection);

	while (database_step(database, rows)) {
		const struct item row = {
			.table = selection->table,
			.id = sqlite3_column_int64(rows, 0),
			.first_ms = sqlite3_column_int64(rows, 1),
			.last_ms = sqlite3_column_int64(rows, 2),
			.name = (char *)sqlite3_column_text(rows, 3) ?: "",
			.uid = sqlite3_column_int64(rows, 4),
		};

		if (!visit(&row, data))
			return false;
	}
	return !database->trouble;
}

void database_fetch(struct database *database, const struct item *row, struct bytes *body)
{
	CLEANUP(sqlite3_finalizep)
	sqlite3_stmt *found = database_prepare(database, "SELECT body FROM %s WHERE id = %" PRId64,
					       table_names[row->table], row->id);

	if (database_step(database, found))
		add_blob(body, found, 0);
}
