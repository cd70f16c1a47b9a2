/* SPDX-License-Identifier: GPL-2.0 */
/* Requests and replies over libnl, with errors as the kernel's own negative errno. */
#ifndef RDMASCOPE_SOURCE_NETLINK_H
#define RDMASCOPE_SOURCE_NETLINK_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "util.h"

DEFINE_CLEANUP(struct nl_sock *, nl_socket_free)

typedef void (*netlink_handler)(struct nlmsghdr *message, void *data);

/* NULL with errno set. */
struct nl_sock *netlink_open(int protocol);

/* These consume the request. netlink_call() waits for its last reply. */
int netlink_send(struct nl_sock *socket, struct nl_msg *request);
int netlink_call(struct nl_sock *socket, struct nl_msg *request, netlink_handler handler,
		 void *data);

/* Reads one datagram. Returns 0 if it ended a request, and 1 if it did not. */
int netlink_receive(struct nl_sock *socket, int flags, netlink_handler handler, void *data);

/* Fills an array that is indexed by attribute type. */
void index_attributes(struct nlattr **attributes, size_t count, struct nlattr *first, int size);

#define PARSE(attributes, first, size) \
	index_attributes(attributes, ARRAY_SIZE(attributes), first, size)
#define PARSE_MESSAGE(attributes, message, header_size) \
	PARSE(attributes, nlmsg_attrdata(message, header_size), nlmsg_attrlen(message, header_size))
#define PARSE_NEST(attributes, nest) PARSE(attributes, (nest) + 1, (nest)->nla_len - NLA_HDRLEN)

/* An integer attribute of any width, or 0 if it is missing. */
uint64_t attribute_number(const struct nlattr *attribute);

/* A string attribute, or "" if it is missing. */
const char *attribute_text(const struct nlattr *attribute);

#define COPY_TEXT(buffer, attribute) \
	snprintf(buffer, sizeof(buffer), "%s", attribute_text(attribute))

#endif
