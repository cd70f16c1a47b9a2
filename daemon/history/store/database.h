/* SPDX-License-Identifier: GPL-2.0 */
/* The SQLite file. Once something has failed, the calls after it do nothing. */
#ifndef RDMASCOPE_STORE_DATABASE_H
#define RDMASCOPE_STORE_DATABASE_H

#include <sqlite3.h>

#include "history/store/item.h"

enum trouble {
	TROUBLE_NONE,
	TROUBLE_FULL, /* these two may pass */
	TROUBLE_DISK,
	TROUBLE_DAMAGE,
	TROUBLE_IN_USE,
	TROUBLE_NEWER,
};

struct table_state {
	int64_t bytes, bytes_before; /* now, and at the last commit */
	int64_t oldest_ms;	     /* 0 if it is empty */
	sqlite3_stmt *insert, *measure, *delete;
};

struct database {
	sqlite3 *handle; /* NULL while it is closed */
	bool writable;
	int64_t runs;
	int64_t size;
	struct table_state tables[TABLE_COUNT];
	sqlite3_stmt *begin, *commit, *add_recent;

	enum trouble trouble;
	char reason[128];
};

/* Rows that touch a time, from the newest to the oldest unless it says otherwise. */
struct selection {
	enum table table;
	int64_t since_ms, until_ms;
	const char *name; /* NULL is any */
	int64_t run;	  /* 0 is any */
	bool oldest_first;
};

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

extern const char *const table_names[TABLE_COUNT];

void database_open(struct database *database, const char *path, bool writable);
void database_close(struct database *database);
void database_fail(struct database *database, enum trouble trouble, const char *reason);

/* For the rest of the database's code. A step gives true if it has a row. */
sqlite3_stmt *database_prepare(struct database *database, const char *template, ...) PRINTF(2);
bool database_step(struct database *database, sqlite3_stmt *statement);
void database_run(struct database *database, const char *template, ...) PRINTF(2);
int64_t database_number(struct database *database, const char *template, ...) PRINTF(2);
void database_take_stock(struct database *database);

void database_begin(struct database *database);
void database_put(struct database *database, const struct item *item);
void database_commit(struct database *database);

/* Ends the trouble of a full disk, which leaves the file sound and readable. */
void database_roll_back(struct database *database);

/* Drops the oldest rows of the tables that are furthest over their shares. */
void database_trim(struct database *database, int64_t cap);

/* A chapter's frames from an offset on. They are kept until its block is put. */
void database_put_recent(struct database *database, const struct item *chapter, size_t offset);

/* Hands over each chapter that an earlier run left unfinished. */
void database_each_recent(struct database *database, int64_t run,
			  void (*take)(struct item *chapter));

/* Until the callback gives false. The rows come without their bodies. */
bool database_each(struct database *database, const struct selection *selection,
		   bool (*visit)(const struct item *row, void *data), void *data);
void database_fetch(struct database *database, const struct item *row, struct bytes *body);

#endif
