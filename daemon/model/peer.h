/* SPDX-License-Identifier: GPL-2.0 */
/* The remote ports that a tenant's QPs are or were connected to. */
#ifndef RDMASCOPE_MODEL_PEER_H
#define RDMASCOPE_MODEL_PEER_H

#include "model/tree.h"
#include "record.h"

#define PEERS_MAX 1024

struct peer {
	RB_ENTRY(peer) node;
	uint8_t gid[16];
	uint32_t lid;
	uint32_t qps; /* live */
};

struct peers {
	RB_HEAD(peer_tree, peer) tree;
	uint32_t count;
	bool truncated;
	uint64_t changes; /* to any of its QPs */
};

RB_PROTOTYPE(peer_tree, peer, node, peer_compare)

/* For the rest of the model. A sign of -1 takes the QP off again. */
void peers_book(struct peers *peers, const struct qp_facts *qp, int sign);
void peers_free(struct peers *peers);

#endif
