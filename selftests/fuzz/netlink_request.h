/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_FUZZ_NETLINK_REQUEST_H
#define RDMASCOPE_FUZZ_NETLINK_REQUEST_H

#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdint.h>

#include "rdmascope.h"

struct request {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	uint8_t attributes[2 * RDMASCOPE_ROW_SIZE];
};

/* Below @limit, from the sequence that srand48() began. */
uint32_t choose(uint32_t limit);

/* Makes a request to that family and no other. Returns whether it follows the spec. */
bool request_invent(struct request *request, uint16_t family);

#endif
