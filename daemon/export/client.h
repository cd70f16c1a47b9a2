/* SPDX-License-Identifier: GPL-2.0 */
/* Who is at the other end of a connection, and whether there is room for them. */
#ifndef RDMASCOPE_EXPORT_CLIENT_H
#define RDMASCOPE_EXPORT_CLIENT_H

#include "model/job.h"

struct client {
	LIST_ENTRY(client) sibling;
	int fd;
	struct viewer viewer;
	pid_t pid;   /* that connected, or 0 */
	bool remote; /* over TCP */
};

void clients_init(void);
bool client_has_room(int fd);
void client_add(int fd);
struct client *client_of(int fd); /* NULL if there is none */
void client_free(struct client *client);

#endif
