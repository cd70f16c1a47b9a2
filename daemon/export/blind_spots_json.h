/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_EXPORT_BLIND_SPOTS_JSON_H
#define RDMASCOPE_EXPORT_BLIND_SPOTS_JSON_H

#include "export/view.h"

/* Adds each blind spot to the array, with its kind and its fix. */
void put_unseen(json_object *rows, const struct model *model);

#endif
