/* SPDX-License-Identifier: GPL-2.0 */
/* The bodies of rows are zstd frames. Those of JSON have a dictionary, being small and alike. */
#ifndef RDMASCOPE_STORE_PACKING_H
#define RDMASCOPE_STORE_PACKING_H

#include "history/store/format.h"

/* Part of the format. The store has a copy for other readers. */
extern const char packing_dictionary[];

/* Replaces the body. */
void pack(enum table table, struct bytes *body);

/* False if it is damaged. What it gives is followed by a NUL. */
bool unpack(enum table table, struct span packed, struct bytes *body);

/* Frees what unpack() keeps from one call to the next. */
void unpack_end(void);

#endif
