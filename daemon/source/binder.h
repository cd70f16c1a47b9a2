/* SPDX-License-Identifier: GPL-2.0 */
/* Settles a device's binding on a thread of its own, since that waits for the state directory. */
#ifndef RDMASCOPE_SOURCE_BINDER_H
#define RDMASCOPE_SOURCE_BINDER_H

#include "model/device.h"
#include "source/watch.h"

struct binder *binder_start(struct watch *watch);
void binder_tick(struct binder *binder, const struct driver *driver);
void binder_stop(struct binder *binder);
bool binder_settled(const struct binder *binder);

/* Whether the start is no longer to wait for the state directory. */
bool state_dir_is_blocked(void);

#endif
