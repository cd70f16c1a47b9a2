/* SPDX-License-Identifier: GPL-2.0 */
/* rdmascope doctor. It only reads: the commands that it gives are for the operator to run. */
#ifndef RDMASCOPE_CLI_DOCTOR_H
#define RDMASCOPE_CLI_DOCTOR_H

#include "cli/fetch.h"
#include "cli/table.h"
#include "model/fixes.h"

#define DOCTOR_PATIENCE_S 5

enum check_state {
	CHECK_OK,
	CHECK_NOTE, /* a limit of the hardware, or something that is off by choice */
	CHECK_WARN, /* less is seen than could be */
	CHECK_FAIL, /* nothing is seen */
};

struct doctor {
	const char *socket;
	const char *root;    /* "" for our own */
	json_object *status; /* NULL if the daemon does not answer */
	struct fetch_failure failure;

	json_object *checks;
	enum check_state worst;
};

void add_check(struct doctor *doctor, enum check_state state, const char *topic,
	       const char *template, ...) PRINTF(4);

/* To the latest check. */
void add_fix(struct doctor *doctor, const char *template, ...) PRINTF(2);

/* These take a path below the root. A line is "" if it cannot be read, and lasts as as_text's do. */
const char *host_line(const struct doctor *doctor, const char *path);
size_t host_count(const struct doctor *doctor, const char *pattern);

/* doctor_service.c, doctor_module.c, doctor_devices.c */
void check_daemon(struct doctor *doctor);
void check_access(struct doctor *doctor);
void check_module(struct doctor *doctor);
void check_devices(struct doctor *doctor);

/* doctor_views.c, for a daemon that answers */
void check_views(struct doctor *doctor);

#endif
