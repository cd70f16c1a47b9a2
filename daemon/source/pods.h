/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_SOURCE_PODS_H
#define RDMASCOPE_SOURCE_PODS_H

/* Looks up the names of the pods that have become jobs. It does nothing on a node without any. */
void pods_tick(void);

#endif
