// SPDX-License-Identifier: GPL-2.0
/* probe and bench use what a daemon knows, and do without if there is none. */
#include "cli/fetch.h"
#include "cli/probe.h"

#define PATIENCE_S 5L

json_object *ask_for_atomics(const char *socket)
{
	return fetch_view(socket, "atomics?limit=1", PATIENCE_S, &(struct fetch_failure){});
}
