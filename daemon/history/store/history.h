/* SPDX-License-Identifier: GPL-2.0 */
/* History, as the rest of the daemon sees it. None of this touches the state directory. */
#ifndef RDMASCOPE_STORE_HISTORY_H
#define RDMASCOPE_STORE_HISTORY_H

#include "export/view.h"

/* Once the model has had its first readings. Until then the others do nothing. */
void history_start(const struct model *model);

/* Each after the model has taken its own. */
void history_tick(void);
void history_take_sample(const struct record *record);
void history_take_events(void);

/* Waits a moment for the last of it to be saved. False if the store's thread is stuck. */
bool history_stop(void);

/* NULL if history does not serve this path, or only when a time is given. */
const struct view *history_view(const char *path, bool has_time);

#define HISTORY_PATHS "/v1/history, /v1/summary"

void history_put_status(json_object *status, json_object *blind_spots);

#endif
