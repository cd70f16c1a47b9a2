/* SPDX-License-Identifier: GPL-2.0 */
/* The network interfaces under a port, and their statistics. For workers: this takes RTNL. */
#ifndef RDMASCOPE_SOURCE_NETDEV_H
#define RDMASCOPE_SOURCE_NETDEV_H

#include <net/if.h>

#include "model/catalogue.h"
#include "source/lists.h"

#define BOND_MEMBERS_MAX 4

struct known_statistic {
	const char *name;
	uint32_t position;
	bool counts_pauses;
};

struct netdev {
	char name[IF_NAMESIZE];
	uint32_t ifindex;

	/* The statistics' names as last seen, and which of them the catalogue knows. */
	char *names;
	size_t name_count;
	struct known_statistic *known;
	size_t known_count;
	uint64_t names_ns;
	uint64_t pauses; /* the sum of the pause statistics at the last read */

	struct ethtool_stats *values;
};

struct netdev_list {
	struct netdev members[BOND_MEMBERS_MAX];
	size_t count;
};

/* Finds the port's own interface and, in a bond that is one RDMA device, the other members. */
void netdevs_find(const struct listed_device *device, uint32_t port, struct netdev_list *list);
void netdevs_free(struct netdev_list *list);

/* Adds the statistics that the catalogue knows. Returns a negative errno. */
int netdev_read(struct netdev *netdev, const struct driver *driver, struct reading_list *readings);

#endif
