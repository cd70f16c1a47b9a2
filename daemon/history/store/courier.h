/* SPDX-License-Identifier: GPL-2.0 */
/* Carries rows and questions to the store's thread, one errand at a time, and never waits. */
#ifndef RDMASCOPE_STORE_COURIER_H
#define RDMASCOPE_STORE_COURIER_H

#include "history/store/document.h"
#include "history/store/store.h"

struct request;

/* @gather posts whatever is still open, just before an errand leaves. */
void courier_start(void (*gather)(void));
bool courier_stop(void);

/* Has everything saved at the next chance. */
void courier_save(void);

/* Sends an errand off, if there is reason to and none is under way. */
void courier_dispatch(void);

int64_t courier_next_id(void);

/* False while so much is waiting that frames have to be dropped. */
bool courier_takes_frames(void);

/* Takes the item over. False if it had to be dropped. */
bool courier_post(struct item *item);

/* Posts a row with these fields, and consumes the document. */
bool courier_post_row(const struct item *fields, json_object *document);

bool courier_is_away(void);

/* For how long the store has not answered, or 0 if that is no longer than usual. */
uint64_t courier_blocked_ns(void);

/* As of the last errand. NULL until one has come back. */
const struct store_report *courier_report(void);

#endif
