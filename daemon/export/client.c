// SPDX-License-Identifier: GPL-2.0
/* libmicrohttpd limits clients by IP address, which does nothing for a Unix socket. */
#include "export/client.h"

#include <errno.h>
#include <grp.h>
#include <sys/socket.h>
#include <unistd.h>

#define NO_ID ((uint32_t)-1)

#define CLIENTS_PER_USER 32 /* TCP counts as one user */
#define CLIENTS_MAX 256
#define ROOT_RESERVE 128

static LIST_HEAD(, client) clients;
static gid_t operator_gid = NO_ID;

/* Once, before the loop runs: the name service may block. */
void clients_init(void)
{
	const struct group *group = getgrnam(OPERATOR_GROUP);

	if (group)
		operator_gid = group->gr_gid;
}

static bool peer_is_operator(int fd, gid_t primary)
{
	CLEANUP(freep) gid_t *groups = NULL;
	socklen_t size = 0;

	if (operator_gid == NO_ID || primary == operator_gid)
		return operator_gid != NO_ID;

	/* The first call gives the size. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
		return false;
	groups = must(malloc(size));
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;

	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == operator_gid)
			return true;
	return false;
}

/* Whoever cannot be identified is a user who owns nothing. */
static struct client identify(int fd)
{
	struct client client = { .fd = fd, .viewer.uid = NO_ID };
	struct ucred peer;
	socklen_t size = sizeof(int);
	int domain = AF_UNIX;

	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);
	size = sizeof(peer);
	if (domain != AF_UNIX) {
		client.remote = true;
		client.viewer.sees_all = true;
	} else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
		client.viewer.uid = peer.uid;
		client.pid = peer.pid;
		client.viewer.sees_all = peer.uid == 0 || peer_is_operator(fd, peer.gid);
	}
	return client;
}

bool client_has_room(int fd)
{
	uid_t uid = identify(fd).viewer.uid;
	unsigned int total = 0, same_user = 0;
	const struct client *client;

	LIST_FOREACH(client, &clients, sibling) {
		total++;
		same_user += client->viewer.uid == uid;
	}
	if (uid == 0)
		return total < CLIENTS_MAX + ROOT_RESERVE;
	return total < CLIENTS_MAX && same_user < CLIENTS_PER_USER;
}

struct client *client_of(int fd)
{
	struct client *client;

	LIST_FOREACH(client, &clients, sibling)
		if (client->fd == fd)
			break;
	return client;
}

void client_add(int fd)
{
	struct client *client = NEW(struct client);

	*client = identify(fd);
	LIST_INSERT_HEAD(&clients, client, sibling);
}

void client_free(struct client *client)
{
	LIST_REMOVE(client, sibling);
	free(client);
}
