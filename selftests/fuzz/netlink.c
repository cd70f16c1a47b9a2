// SPDX-License-Identifier: GPL-2.0
/*
 * Sends seeded, mostly malformed requests to the module's family. The debug kernel judges what
 * they do to memory and locks. This judges the answers: each request gets one, whatever the
 * module sends can be parsed, and it hands back a published row as it came.
 *
 * Prints a line for each command and errno: COMMAND ERRNO COUNT.
 */
#include <err.h>
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "netlink_request.h"
#include "util.h"

#define DATAGRAM_SIZE 65536
#define ERRNO_LIMIT 256

/* What has come in answer to one request. */
struct answer {
	const struct request *row; /* to look for, or NULL */
	bool row_found;
	size_t messages;
	bool complete;
	int error;
};

static uint16_t family;
static unsigned long seed, number;

static void require(bool condition, const char *expectation)
{
	if (!condition)
		errx(EXIT_FAILURE, "seed %lu, request %lu: expected %s", seed, number, expectation);
}

static struct nl_sock *open_socket(void)
{
	struct nl_sock *socket = nl_socket_alloc();
	const int on = 1;

	if (!socket || genl_connect(socket) ||
	    setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)))
		err(EXIT_FAILURE, "cannot open a netlink socket");
	return socket;
}

static struct nl_sock *open_listener(void)
{
	static const char *const groups[] = { RDMASCOPE_MCGRP_EVENTS, RDMASCOPE_MCGRP_SAMPLES,
					      RDMASCOPE_MCGRP_STATS };
	struct nl_sock *socket = open_socket();
	int id = genl_ctrl_resolve(socket, RDMASCOPE_FAMILY_NAME), ids[ARRAY_SIZE(groups)];

	if (id < 0)
		errx(EXIT_FAILURE, "the module is not loaded");
	family = id;

	/* All before the first is joined, or a notification would be taken for an answer. */
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		ids[i] = genl_ctrl_resolve_grp(socket, RDMASCOPE_FAMILY_NAME, groups[i]);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (nl_socket_add_membership(socket, ids[i]))
			errx(EXIT_FAILURE, "cannot join the group %s", groups[i]);
	return socket;
}

static void check_attributes(struct nlattr *first, int size)
{
	struct nlattr *attribute;
	int remaining;

	nla_for_each_attr(attribute, first, size, remaining)
		if (nla_is_nested(attribute))
			check_attributes(nla_data(attribute), nla_len(attribute));
	require(remaining <= 0, "nothing after the last attribute");
}

static void take_message(struct nlmsghdr *message, struct answer *answer)
{
	struct nlattr *first = nlmsg_attrdata(message, GENL_HDRLEN);
	int size = nlmsg_attrlen(message, GENL_HDRLEN), row_size;

	require(!answer->complete, "nothing after the end of an answer");
	if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR) {
		answer->complete = true;
		answer->error = -*(const int *)nlmsg_data(message);
		return;
	}

	require(message->nlmsg_type == family, "a message of the family");
	check_attributes(first, size);
	answer->messages++;
	if (answer->row) {
		row_size = nlmsg_attrlen(&answer->row->header, GENL_HDRLEN);
		answer->row_found |= NLA_ALIGN(size) == NLA_ALIGN(row_size) &&
				     !memcmp(first, answer->row->attributes, row_size);
	}
}

/* Returns false if there was no datagram. */
static bool receive(struct nl_sock *socket, int flags, struct answer *answer)
{
	static _Alignas(struct nlmsghdr) char buffer[DATAGRAM_SIZE];
	struct nlmsghdr *message = (struct nlmsghdr *)buffer;
	int size = (int)recv(nl_socket_get_fd(socket), buffer, sizeof(buffer), flags);

	if (size < 0)
		return false;
	for (; nlmsg_ok(message, size); message = nlmsg_next(message, &size))
		take_message(message, answer);
	require(size <= 0, "nothing after the last message");
	return true;
}

static void send_request(struct nl_sock *socket, const struct request *request)
{
	if (send(nl_socket_get_fd(socket), request, request->header.nlmsg_len, 0) < 0)
		err(EXIT_FAILURE, "cannot send");
}

static struct answer call(struct nl_sock *socket, const struct request *request,
			  const struct request *row)
{
	struct answer answer = { row };

	send_request(socket, request);
	while (!answer.complete)
		require(receive(socket, 0, &answer), "an answer");
	return answer;
}

static struct answer dump_rows(struct nl_sock *socket, const struct request *wanted)
{
	static struct request dump = { .generic.cmd = RDMASCOPE_CMD_STATS_GET };

	dump.header =
		(struct nlmsghdr){ NLMSG_LENGTH(GENL_HDRLEN), family, NLM_F_REQUEST | NLM_F_DUMP };
	return call(socket, &dump, wanted);
}

/* A request with only an id removes that row. */
static void check_row(struct nl_sock *socket, struct request *row)
{
	bool kept = false;

	for (int type = RDMASCOPE_A_STATS_PORT; type <= RDMASCOPE_A_STATS_MAX; type++)
		kept |= !!nlmsg_find_attr(&row->header, GENL_HDRLEN, type);
	require(dump_rows(socket, row).row_found == kept, "the dump to follow what was published");
}

/* A request that follows the spec names an operation that exists. */
static bool is_refusal(int error, bool valid)
{
	return (error == EOPNOTSUPP && !valid) || error == EINVAL || error == ERANGE ||
	       error == E2BIG || error == EBUSY || error == ENODEV || error == ENOENT ||
	       error == ENOTCONN;
}

int main(int argc, char **argv)
{
	static unsigned long outcomes[UINT8_MAX + 1][ERRNO_LIMIT];
	static struct request request;
	struct nl_sock *listener, *sockets[2];
	unsigned long count;

	if (argc != 3)
		errx(2, "usage: fuzz_netlink SEED REQUESTS");
	seed = strtoul(argv[1], NULL, 0);
	count = strtoul(argv[2], NULL, 0);
	srand48((long)seed);

	listener = open_listener();
	sockets[0] = open_socket();
	sockets[1] = open_socket();
	for (number = 0; number < count; number++) {
		/* The second socket competes for the first one's samplers and rows. */
		struct nl_sock **socket = &sockets[!choose(8)];
		bool valid = request_invent(&request, family);
		int error;

		/* Leaves an answer unread, a dump unfinished, samplers running and rows behind. */
		if (!choose(64)) {
			send_request(*socket, &request);
			nl_socket_free(*socket);
			*socket = open_socket();
			continue;
		}

		error = call(*socket, &request, NULL).error;
		require(!error || is_refusal(error, valid), "success or a refusal that we know");
		outcomes[request.generic.cmd][error]++;
		if (!error && request.generic.cmd == RDMASCOPE_CMD_STATS_SET)
			check_row(*socket, &request);
		/* It is served by the next sample. */
		if (!error && request.generic.cmd == RDMASCOPE_CMD_CONGESTION_REQUEST)
			usleep(5 * RDMASCOPE_MIN_INTERVAL_US);

		/* A bounded number, since samples may come faster than they can be read. */
		for (int i = 0; i < 4 && receive(listener, MSG_DONTWAIT, &(struct answer){}); i++)
			;
	}

	nl_socket_free(listener);
	nl_socket_free(sockets[0]);
	nl_socket_free(sockets[1]);
	require(!dump_rows(open_socket(), NULL).messages, "the rows to go with their socket");

	for (size_t command = 0; command < ARRAY_SIZE(outcomes); command++)
		for (int error = 0; error < ERRNO_LIMIT; error++)
			if (outcomes[command][error])
				printf("%zu %d %lu\n", command, error, outcomes[command][error]);
	return EXIT_SUCCESS;
}
