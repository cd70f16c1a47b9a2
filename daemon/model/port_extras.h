/* SPDX-License-Identifier: GPL-2.0 */
/* What only node_exporter's series need of a port. No rule reads it, so no recording has it. */
#ifndef RDMASCOPE_MODEL_PORT_EXTRAS_H
#define RDMASCOPE_MODEL_PORT_EXTRAS_H

#include "util.h"

#define ADAPTER_TEXT_SIZE 129 /* node_exporter reads 128 bytes */

/* clang-format off */
/* The files of counters_ext/, which mlx4 has under MLNX_OFED 3 and 4: series, and unit. */
#define LEGACY_COUNTERS(X) \
	X("port_multicast_rcv_packets", "legacy_multicast_packets_received_total", 1) \
	X("port_multicast_xmit_packets", "legacy_multicast_packets_transmitted_total", 1) \
	X("port_rcv_data_64", "legacy_data_received_bytes_total", 4) \
	X("port_rcv_packets_64", "legacy_packets_received_total", 1) \
	X("port_unicast_rcv_packets", "legacy_unicast_packets_received_total", 1) \
	X("port_unicast_xmit_packets", "legacy_unicast_packets_transmitted_total", 1) \
	X("port_xmit_data_64", "legacy_data_transmitted_bytes_total", 4) \
	X("port_xmit_packets_64", "legacy_packets_transmitted_total", 1)
/* clang-format on */
#define LEGACY_COUNT 8

struct maybe {
	uint64_t value;
	bool known;
};

struct port_extras {
	char board_id[ADAPTER_TEXT_SIZE];
	char firmware[ADAPTER_TEXT_SIZE];
	char hca_type[ADAPTER_TEXT_SIZE];
	struct maybe physical_state;
	struct maybe lifespan_ms;
	struct maybe legacy[LEGACY_COUNT];
};

#endif
