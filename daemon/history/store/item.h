/* SPDX-License-Identifier: GPL-2.0 */
/* What passes from the loop to the store: a row, or the next frames of a chapter. */
#ifndef RDMASCOPE_STORE_ITEM_H
#define RDMASCOPE_STORE_ITEM_H

#include "history/store/format.h"
#include "model/tree.h"

/* A row's id is the number of the daemon's run, and below it a serial number within that run. */
#define RUN_SHIFT 32
#define RUN_OF(id) ((id) >> RUN_SHIFT)

struct item {
	TAILQ_ENTRY(item) queued;
	enum table table;
	int64_t id;	  /* these two have no run until the store is open */
	int64_t replaces; /* 0 if it replaces no row. It may be its own id */
	int64_t first_ms, last_ms;
	char *name; /* NULL if its table has no use for one */
	uid_t uid;
	bool ends_chapter;
	struct bytes body;
};

TAILQ_HEAD(items, item);

static inline size_t item_size(const struct item *item)
{
	return sizeof(*item) + item->body.room;
}

static inline void item_free(struct item *item)
{
	free(item->name);
	bytes_free(&item->body);
	free(item);
}

DEFINE_CLEANUP(struct item *, item_free)

#endif
