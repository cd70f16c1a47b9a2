// SPDX-License-Identifier: GPL-2.0
#include "model/peer.h"

#include <string.h>

static int peer_compare(const struct peer *a, const struct peer *b)
{
	return COMPARE(a->lid, b->lid) ?: memcmp(a->gid, b->gid, sizeof(a->gid));
}

RB_GENERATE(peer_tree, peer, node, peer_compare)

void peers_book(struct peers *peers, const struct qp_facts *qp, int sign)
{
	static const struct peer nobody;
	struct peer key = { .lid = qp->remote_lid }, *peer;

	peers->changes++;
	memcpy(key.gid, qp->remote_gid, sizeof(key.gid));
	if (!peer_compare(&key, &nobody))
		return;

	peer = RB_FIND(peer_tree, &peers->tree, &key);
	if (!peer && peers->count == PEERS_MAX) {
		peers->truncated = true;
		return;
	}
	if (!peer) {
		peer = NEW(struct peer);
		*peer = key;
		RB_INSERT(peer_tree, &peers->tree, peer);
		peers->count++;
	}
	peer->qps += sign;
}

void peers_free(struct peers *peers)
{
	struct peer *peer, *next;

	RB_FOREACH_SAFE(peer, peer_tree, &peers->tree, next) {
		RB_REMOVE(peer_tree, &peers->tree, peer);
		free(peer);
	}
}
