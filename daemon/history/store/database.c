// SPDX-License-Identifier: GPL-2.0
/* Opens the file, and tells what is wrong with it. */
#include "history/store/database.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "history/store/packing.h"

/* Long enough for a daemon that is being replaced to go. */
#define LOCK_PATIENCE_MS 3000

/* Words of SQLite's file header. */
#define HEADER_USER_VERSION 15
#define HEADER_APPLICATION_ID 17

const char *const table_names[TABLE_COUNT] = {
	[TABLE_PORT_FRAMES] = "port_frames",
	[TABLE_JOB_FRAMES] = "job_frames",
	[TABLE_PORT_SAMPLES] = "port_samples",
	[TABLE_FINDINGS] = "findings",
	[TABLE_VERSIONS] = "finding_versions",
	[TABLE_JOBS] = "jobs",
	[TABLE_EVENTS] = "events",
	[TABLE_PERIODS] = "periods",
};

void database_fail(struct database *database, enum trouble trouble, const char *reason)
{
	if (database->trouble)
		return;
	database->trouble = trouble;
	snprintf(database->reason, sizeof(database->reason), "%s", reason);
}

static void check(struct database *database, int result)
{
	int error = sqlite3_system_errno(database->handle);
	const char *message = sqlite3_errmsg(database->handle);

	if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
		return;

	/* Our statements are sound, so a plain error means that a table or a column has gone. */
	if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
	    result == SQLITE_CONSTRAINT)
		database_fail(database, TROUBLE_DAMAGE, message);
	else if (result == SQLITE_BUSY)
		database_fail(database, TROUBLE_IN_USE, "another process has it open");
	else if (result == SQLITE_FULL)
		database_fail(database, TROUBLE_FULL, strerror(ENOSPC));
	else if ((result == SQLITE_IOERR || result == SQLITE_CANTOPEN) && error)
		database_fail(database, TROUBLE_DISK, strerror(error));
	else
		database_fail(database, TROUBLE_DISK, message);
}

__attribute__((format(printf, 2, 0))) static sqlite3_stmt *
prepare(struct database *database, const char *template, va_list arguments)
{
	sqlite3_stmt *statement = NULL;
	char text[512];

	vsnprintf(text, sizeof(text), template, arguments);
	if (!database->trouble)
		check(database, sqlite3_prepare_v2(database->handle, text, -1, &statement, NULL));
	return statement;
}

sqlite3_stmt *database_prepare(struct database *database, const char *template, ...)
{
	sqlite3_stmt *statement;
	va_list arguments;

	va_start(arguments, template);
	statement = prepare(database, template, arguments);
	va_end(arguments);
	return statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
	int result = database->trouble ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	if (result != SQLITE_DONE)
		check(database, result);
	sqlite3_reset(statement);
	return false;
}

void database_run(struct database *database, const char *template, ...)
{
	CLEANUP(sqlite3_finalizep) sqlite3_stmt *statement = NULL;
	va_list arguments;

	va_start(arguments, template);
	statement = prepare(database, template, arguments);
	va_end(arguments);
	while (database_step(database, statement))
		;
}

int64_t database_number(struct database *database, const char *template, ...)
{
	CLEANUP(sqlite3_finalizep) sqlite3_stmt *statement = NULL;
	va_list arguments;

	va_start(arguments, template);
	statement = prepare(database, template, arguments);
	va_end(arguments);
	return database_step(database, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

static void check_format(struct database *database, int64_t application, int64_t version)
{
	if (application != STORE_APPLICATION_ID || version < 1)
		database_fail(database, TROUBLE_DAMAGE, "it is not a store of rdmascope's");
	else if (version > STORE_FORMAT)
		database_fail(database, TROUBLE_NEWER, "it is from a newer version of rdmascope");
}

/*
 * Before SQLite gets at it, since merely opening a file may change it. SQLite gives its
 * log the mode that the file has.
 */
static void look_first(struct database *database, const char *path)
{
	int access = database->writable ? O_RDWR | O_CREAT : O_RDONLY;
	int fd = open(path, access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	uint32_t header[HEADER_APPLICATION_ID + 1] = {};

	if (fd < 0 || read(fd, header, sizeof(header)) < 0)
		database_fail(database, TROUBLE_DISK, strerror(errno));
	else if (header[HEADER_APPLICATION_ID])
		check_format(database, be32toh(header[HEADER_APPLICATION_ID]),
			     be32toh(header[HEADER_USER_VERSION]));
	if (fd >= 0)
		close(fd);
}

static void create(struct database *database)
{
	CLEANUP(sqlite3_finalizep) sqlite3_stmt *about = NULL;

	database_run(database, "PRAGMA auto_vacuum = INCREMENTAL");
	database_run(database, "BEGIN");
	database_run(database, "PRAGMA application_id = %d", STORE_APPLICATION_ID);
	database_run(database, "PRAGMA user_version = %d", STORE_FORMAT);
	database_run(database, "CREATE TABLE about (runs INTEGER, dictionary TEXT)");
	database_run(database, "CREATE TABLE recent (block INTEGER, of_table TEXT, "
			       "first_ms INTEGER, last_ms INTEGER, frames BLOB)");
	for (size_t table = 0; table < TABLE_COUNT; table++) {
		const char *name = table_names[table];

		database_run(database,
			     "CREATE TABLE %s (id INTEGER PRIMARY KEY, first_ms INTEGER, "
			     "last_ms INTEGER, name TEXT, uid INTEGER, body BLOB)",
			     name);
		database_run(database, "CREATE INDEX %s_by_time ON %s (last_ms, first_ms)", name,
			     name);
		if (table == TABLE_FINDINGS || table == TABLE_VERSIONS || table == TABLE_JOBS)
			database_run(database, "CREATE INDEX %s_by_name ON %s (name)", name, name);
	}
	about = database_prepare(database, "INSERT INTO about VALUES (0, ?)");
	sqlite3_bind_text(about, 1, packing_dictionary, -1, SQLITE_STATIC);
	database_step(database, about);
	database_run(database, "COMMIT");
}

static void set_up(struct database *database)
{
	/* The log is moved into the file only on purpose, and never into a damaged or newer one. */
	sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
	sqlite3_busy_timeout(database->handle, LOCK_PATIENCE_MS);

	/* That keeps a second daemon out, and needs no shared memory, which NFS lacks. */
	database_run(database, "PRAGMA locking_mode = EXCLUSIVE");
	database_run(database, "PRAGMA cache_size = 12");
	database_run(database, "PRAGMA temp_store = MEMORY");
	database_run(database, "PRAGMA secure_delete = OFF");
	database_run(database, "PRAGMA cell_size_check = ON");
	if (database->writable && !database_number(database, "SELECT count(*) FROM sqlite_master"))
		create(database);
	check_format(database, database_number(database, "PRAGMA application_id"),
		     database_number(database, "PRAGMA user_version"));
	database->runs = database_number(database, "SELECT runs FROM about");
	if (!database->writable)
		return;

	/* A power cut may then cost the latest commits, but not the file. */
	database_run(database, "PRAGMA journal_mode = WAL");
	database_run(database, "PRAGMA synchronous = NORMAL");
	database_run(database, "PRAGMA wal_autocheckpoint = 250");
	database_run(database, "PRAGMA journal_size_limit = 1200000");
}

void database_open(struct database *database, const char *path, bool writable)
{
	int flags = SQLITE_OPEN_NOMUTEX | (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
	int result;

	/* Its pools would be a tenth of a megabyte that we have no use for. */
	sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
	sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);

	*database = (struct database){ .writable = writable };
	look_first(database, path);
	if (database->trouble)
		return;

	/* A file that is open only for reading cannot be locked for oneself alone. */
	result = sqlite3_open_v2(path, &database->handle, flags, writable ? NULL : "unix-none");
	check(database, result);
	if (!database->trouble)
		set_up(database);
	database_take_stock(database);
	if (database->trouble)
		database_close(database);
}

void database_close(struct database *database)
{
	sqlite3_stmt *statement;

	while (database->handle && (statement = sqlite3_next_stmt(database->handle, NULL)))
		sqlite3_finalize(statement);
	sqlite3_close(database->handle);
	database->handle = NULL;
	database->size = 0;
	memset(database->tables, 0, sizeof(database->tables));
}
