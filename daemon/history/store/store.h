/* SPDX-License-Identifier: GPL-2.0 */
/* The file together with what has not reached it yet. All of this is for the store's thread. */
#ifndef RDMASCOPE_STORE_STORE_H
#define RDMASCOPE_STORE_STORE_H

#include <json.h>

#include "history/store/block.h"
#include "history/store/database.h"

#define SENTENCE_SIZE 512

struct store_report {
	char path[SENTENCE_SIZE];
	char problem[SENTENCE_SIZE]; /* why it cannot be written now */
	char notice[SENTENCE_SIZE];  /* why earlier history is missing */
	int64_t bytes, cap;
	int64_t oldest_ms, oldest_frame_ms;
	int64_t unsaved_ms, lost_ms; /* of the ports' frames */
};

DEFINE_CLEANUP(json_object *, json_object_put)

/* Takes the item over. */
void store_take(struct item *item);

/* Opens the file if need be. What cannot be written waits in memory, up to a limit. */
void store_save(void);
void store_close(void);
void store_report(struct store_report *report);

/* The loop may call this too, to cut a reading short. */
void store_read_until(uint64_t deadline_ns);

/* NULL, or a malloc'd reason why what was read is incomplete. */
char *store_end_reading(void);

/* Until the callback gives false. */
void store_each(const struct selection *selection,
		bool (*visit)(const struct item *row, void *data), void *data);

/* For a row that is being visited. These fail if it is damaged, and so does the reading. */
json_object *store_document(const struct item *row);
bool store_block(const struct item *row, struct bytes *bytes, struct block *block);

/* Whether the row was written by this daemon. */
bool store_is_of_this_run(const struct item *row);

/* For the rest of the store. */
struct store {
	struct database database;
	int64_t run;			     /* 0 until a file has been opened */
	struct items waiting;		     /* packed rows */
	struct item *chapters[BLOCK_TABLES]; /* those that are still growing */
	struct store_report report;
};

extern struct store store;

/* With its run, or with the highest that there can be while that is not known. */
int64_t store_full_id(int64_t id);

/* Leaves the database open, if only for reading, or else has the reason in the report. */
void store_open(void);

/* Closes a database that is in trouble, and sets a damaged one aside. */
void store_handle_trouble(void);

#endif
