// SPDX-License-Identifier: GPL-2.0
/*
 * What `rdmascope fleet` joins nodes by: each port's own addresses and, while it has a
 * finding, its peers'. All of them always would be a million series for a thousand nodes.
 */
#include <arpa/inet.h>
#include <string.h>

#include "export/metrics.h"

/* A list is whole or else a sample, and a sample needs only to tie a job's nodes together. */
#define PEERS_EXPORTED 32
#define PEERS_SAMPLED 8
#define QPS_WALKED_MAX 65536 /* on one device */

/* A host's own come first in the table. Those after them are VLANs' and containers'. */
#define MAIN_GIDS 4

/* Above these are multicast, and the LID of a port that has none yet. */
#define UNICAST_LID_MAX 0xbfff

struct address {
	uint32_t lid; /* 0 if it goes by its GID */
	struct in6_addr gid;
};

struct connection {
	uint64_t lot;
	struct address address;
	const struct job *job;
	uint64_t qps;
};

struct peer_list {
	const struct port_row *row;
	struct connection kept[PEERS_EXPORTED];
	size_t count, omitted, group;
};

static void put_address(struct metric *metric, size_t group, const struct labels *labels,
			const struct address *address, uint64_t value)
{
	char text[INET6_ADDRSTRLEN];

	if (address->lid)
		snprintf(text, sizeof(text), "lid:%u", address->lid);
	else if (IN6_IS_ADDR_V4MAPPED(&address->gid))
		inet_ntop(AF_INET, &address->gid.s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, &address->gid, text, sizeof(text));
	put_labelled(metric, group, labels, "address", text, value);
}

static void put_own_addresses(struct sheet *sheet, const struct port_rows *ports)
{
	struct metric own = GAUGE(sheet, "port_address_info", "An address by which peers know it.");

	for_each_port_row(row, ports) {
		const struct port_state *state = &row->port->state;
		size_t first = sheet_group(sheet, TIER_ADDRESSES);
		size_t rest = sheet_group(sheet, TIER_PORT_DETAILS);
		struct address address = { state->lid };

		if (state->lid && state->lid <= UNICAST_LID_MAX)
			put_address(&own, first, &row->labels, &address, 1);
		for (size_t i = 0; i < state->gid_count; i++) {
			address = (struct address){};
			memcpy(&address.gid, state->gids[i].bytes, GID_SIZE);
			put_address(&own, i < MAIN_GIDS ? first : rest, &row->labels, &address, 1);
		}
	}
}

/* FNV-1a, with a last stir since its low input bits hardly reach the high ones. */
static uint64_t hash(uint64_t state, const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; byte++)
		state = (state ^ *byte) * UINT64_C(0x100000001b3);
	return (state ^ state >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static int by_lot(const void *first, const void *second)
{
	const struct connection *a = first, *b = second;

	if (a->lot != b->lot)
		return COMPARE(a->lot, b->lot);
	return memcmp(&a->address, &b->address, sizeof(a->address)) ?:
		       strcmp(a->job->name, b->job->name);
}

/* A job that a finding of the port names, or any if one of them names none. */
static bool is_concerned(const struct model *model, const struct port_row *row,
			 const struct job *job)
{
	for (size_t i = 0; i < model->diagnosis.open_count; i++) {
		const struct finding *finding = model->diagnosis.incidents[i]->finding;

		if (finding_is_on(finding, row->device, row->port) &&
		    (finding_names(finding, job) || !(finding->parties[SIDE_VICTIMS].count +
						      finding->parties[SIDE_SUSPECTS].count)))
			return true;
	}
	return false;
}

static bool remote_of(const struct port *port, const struct qp_facts *qp, struct address *address)
{
	*address = (struct address){ port_is_infiniband(port) ? qp->remote_lid : 0 };
	if (!address->lid)
		memcpy(&address->gid, qp->remote_gid, GID_SIZE);
	return qp->port == port->number &&
	       (address->lid || !IN6_IS_ADDR_UNSPECIFIED(&address->gid));
}

/*
 * Of more than fit, each port draws its own lot: the same at every scrape, and unlike
 * other ports', so that between them a job's nodes still name all its members.
 */
static void list_peers(const struct model *model, struct peer_list *list)
{
	const struct port_state *own = &list->row->port->state;
	uint64_t seed = hash(own->lid, own->gids, own->gid_count * sizeof(*own->gids));
	const struct resource *qp = resource_from(list->row->device, RDMASCOPE_KIND_QP, 0);
	CLEANUP(freep) struct connection *all = NULL;
	const struct job *job = NULL;
	struct address address;
	bool concerned = false;
	size_t count = 0;

	for (size_t walked = 0; qp && walked < QPS_WALKED_MAX;
	     walked++, qp = resource_next((struct resource *)qp)) {
		if (job != qp->tenant->job) {
			job = qp->tenant->job;
			concerned =
				!tenant_is_probe(qp->tenant) && is_concerned(model, list->row, job);
		}
		if (concerned && remote_of(list->row->port, &qp->facts.qp, &address))
			*APPEND(all, count) =
				(struct connection){ hash(seed, &address, sizeof(address)), address,
						     job, 1 };
	}
	list->omitted = !!qp;
	if (count)
		qsort(all, count, sizeof(*all), by_lot);

	for (size_t i = 0, next; i < count; i = next) {
		for (next = i + 1; next < count && !by_lot(&all[i], &all[next]); next++)
			all[i].qps++;
		if (list->count < PEERS_EXPORTED)
			list->kept[list->count++] = all[i];
		else
			list->omitted++;
	}
	if (list->omitted && list->count > PEERS_SAMPLED) {
		list->omitted += list->count - PEERS_SAMPLED;
		list->count = PEERS_SAMPLED;
	}
}

static void put_peers(struct metric *metric, const struct peer_list *list)
{
	for (const struct connection *peer = list->kept; peer < list->kept + list->count; peer++) {
		CLEANUP(labels_free)
		struct labels labels = labels_with(&list->row->labels, JOB_LABEL, peer->job->name);

		put_address(metric, list->group, &labels, &peer->address, peer->qps);
	}
}

void put_peer_metrics(struct sheet *sheet, const struct port_rows *ports)
{
	struct metric peers = GAUGE(sheet, "port_peer_queue_pairs",
				    "A job's queue pairs to one peer, on a port with a finding.");
	struct metric omitted =
		GAUGE(sheet, "port_peers_omitted", "Further peers of that port, not listed.");
	CLEANUP(freep) struct peer_list *lists = NULL;
	size_t count = 0;

	if (!sheet->query->viewer.sees_all)
		return;
	put_own_addresses(sheet, ports);

	/* Only the module sees a QP's address. */
	for_each_port_row(row, ports) {
		if (!row->has_finding || !model_has_module(sheet->model))
			break;
		*APPEND(lists, count) =
			(struct peer_list){ row, .group = sheet_group(sheet, TIER_PEERS) };
		if (!sheet->groups[lists[count - 1].group].omitted)
			list_peers(sheet->model, &lists[count - 1]);
	}

	for (size_t i = 0; i < count; i++)
		put_peers(&peers, &lists[i]);
	for (size_t i = 0; i < count; i++)
		put_count(&omitted, lists[i].group, &lists[i].row->labels, lists[i].omitted);
}
