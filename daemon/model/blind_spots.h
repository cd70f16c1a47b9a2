/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_MODEL_BLIND_SPOTS_H
#define RDMASCOPE_MODEL_BLIND_SPOTS_H

#include "model/model.h"

struct blind_spot {
	const char *kind; /* "topic" or "topic.detail", the same for each port that has it */
	const char *text;
	bool is_fault;	 /* and not a limit of the hardware, or a setting that is off */
	const char *fix; /* a command that mends it or finds out more; NULL if there is none */
};

/* As model_blind_spots(), which gives only the texts. */
void explain_blind_spots(const struct model *model,
			 void (*report)(void *data, const struct blind_spot *spot), void *data);

#endif
