/* SPDX-License-Identifier: GPL-2.0 */
/* Where this node's store lies, and how large it may be there. All of this may block. */
#ifndef RDMASCOPE_STORE_PLACE_H
#define RDMASCOPE_STORE_PLACE_H

#include "util.h"

#define MEGABYTE INT64_C(1000000)

/* Of the cap, for the log, which is emptied at 1 MB and gets at most another from one commit. */
#define LOG_ROOM (3 * MEGABYTE)

/* The malloc'd path without its ending, or NULL and errno. Creates the state directory. */
char *place_stem(void);

/* For a store that has this size now. */
int64_t place_cap(int64_t size);

#endif
