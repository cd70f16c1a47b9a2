// SPDX-License-Identifier: GPL-2.0
/*
 * node_exporter's InfiniBand series. It shows sysfs's files as they are, with
 * their wraps, limits and resets, so these come from the raw readings.
 */
#include <string.h>

#include "export/metrics.h"

#define PREFIX "node_infiniband_"

struct column {
	const char *file;
	const char *name;
	const char *help;
	enum counter_group group;
	uint8_t unit;
};

#define PMA(file, name, unit)                                                          \
	{                                                                              \
		file, PREFIX name "_total", "From counters/" file ".", GROUP_PMA, unit \
	}
#define HARDWARE(file, name)                                                                \
	{                                                                                   \
		file, PREFIX name "_total", "From hw_counters/" file ".", GROUP_HARDWARE, 1 \
	}

/* In strcmp()'s order of the files. Those of hw_counters/ came with node_exporter 1.11. */
/* clang-format off */
static const struct column columns[] = {
	PMA("VL15_dropped", "vl15_dropped", 1),
	HARDWARE("duplicate_request", "duplicate_requests_packets"),
	PMA("excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors", 1),
	HARDWARE("implied_nak_seq_err", "implied_nak_seq_errors"),
	PMA("link_downed", "link_downed", 1),
	PMA("link_error_recovery", "link_error_recovery", 1),
	HARDWARE("local_ack_timeout_err", "local_ack_timeout_errors"),
	PMA("local_link_integrity_errors", "local_link_integrity_errors", 1),
	PMA("multicast_rcv_packets", "multicast_packets_received", 1),
	PMA("multicast_xmit_packets", "multicast_packets_transmitted", 1),
	HARDWARE("np_cnp_sent", "np_cnp_packets_sent"),
	HARDWARE("np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received"),
	HARDWARE("out_of_buffer", "out_of_buffer_drops"),
	HARDWARE("out_of_sequence", "out_of_sequence_packets_received"),
	HARDWARE("packet_seq_err", "packet_sequence_errors"),
	PMA("port_rcv_constraint_errors", "port_constraint_errors_received", 1),
	PMA("port_rcv_data", "port_data_received_bytes", 4),
	PMA("port_rcv_discards", "port_discards_received", 1),
	PMA("port_rcv_errors", "port_errors_received", 1),
	PMA("port_rcv_packets", "port_packets_received", 1),
	PMA("port_rcv_remote_physical_errors", "port_receive_remote_physical_errors", 1),
	PMA("port_rcv_switch_relay_errors", "port_receive_switch_relay_errors", 1),
	PMA("port_xmit_constraint_errors", "port_constraint_errors_transmitted", 1),
	PMA("port_xmit_data", "port_data_transmitted_bytes", 4),
	PMA("port_xmit_discards", "port_discards_transmitted", 1),
	PMA("port_xmit_packets", "port_packets_transmitted", 1),
	PMA("port_xmit_wait", "port_transmit_wait", 1),
	HARDWARE("req_cqe_error", "req_cqes_errors"),
	HARDWARE("req_cqe_flush_error", "req_cqes_flush_errors"),
	HARDWARE("req_remote_access_errors", "req_remote_access_errors"),
	HARDWARE("req_remote_invalid_request", "req_remote_invalid_request_errors"),
	HARDWARE("resp_cqe_error", "resp_cqes_errors"),
	HARDWARE("resp_cqe_flush_error", "resp_cqes_flush_errors"),
	HARDWARE("resp_local_length_error", "resp_local_length_errors"),
	HARDWARE("resp_remote_access_errors", "resp_remote_access_errors"),
	HARDWARE("rnr_nak_retry_err", "rnr_nak_retry_packets_received"),
	HARDWARE("roce_adp_retrans", "roce_adp_retransmits"),
	HARDWARE("roce_adp_retrans_to", "roce_adp_retransmits_timeout"),
	HARDWARE("roce_slow_restart", "roce_slow_restart_used"),
	HARDWARE("roce_slow_restart_cnps", "roce_slow_restart_cnps"),
	HARDWARE("roce_slow_restart_trans", "roce_slow_restart"),
	HARDWARE("rp_cnp_handled", "rp_cnp_packets_handled"),
	HARDWARE("rp_cnp_ignored", "rp_cnp_ignored_packets_received"),
	HARDWARE("rx_atomic_requests", "rx_atomic_requests"),
	HARDWARE("rx_dct_connect", "rx_dct_connect_requests"),
	HARDWARE("rx_icrc_encapsulated", "rx_icrc_encapsulated_errors"),
	HARDWARE("rx_read_requests", "rx_read_requests"),
	HARDWARE("rx_write_requests", "rx_write_requests"),
	PMA("symbol_error", "symbol_error", 1),
	PMA("unicast_rcv_packets", "unicast_packets_received", 1),
	PMA("unicast_xmit_packets", "unicast_packets_transmitted", 1),
};
/* clang-format on */

struct row {
	const struct device *device;
	const struct port *port;
	struct labels labels;
	const struct raw_counter *cells[ARRAY_SIZE(columns)];
};

static int compare_file(const void *file, const void *column)
{
	return strcmp(file, ((const struct column *)column)->file);
}

/* Fills the cells that are still empty, from one group of a port's readings. */
static void take_readings(struct row *row, const struct model *model, const struct port *port,
			  enum counter_group group)
{
	uint64_t lifetime_ns = sample_lifetime_ns(port->interval_ns);

	for (const struct raw_counter *raw = port->raw; raw < port->raw + port->raw_count; raw++) {
		const struct column *column;

		if (raw->group != group ||
		    model->now_ns > (raw->time_ns ?: port->sampled_ns) + lifetime_ns)
			continue;
		column = bsearch(raw->name, columns, ARRAY_SIZE(columns), sizeof(*columns),
				 compare_file);
		if (column && column->group == group && !row->cells[column - columns])
			row->cells[column - columns] = raw;
	}
}

/* mlx5's agent answers for a VF's errors, and for a representor, with the physical port's. */
static const struct port *answering_port(const struct model *model, const struct row *row)
{
	const struct device *device = row->device;

	if (is_representor(&device->identity, row->port->number))
		return device_port(device, main_port(&device->identity));
	if (!device->identity.is_virtual || device->driver != &mlx5_driver)
		return NULL;
	device = device_physical(model, device);
	return device ? device_port(device, main_port(&device->identity)) : NULL;
}

static void fill_row(struct row *row, const struct model *model)
{
	const struct port *physical = answering_port(model, row);

	row->labels = labels_of_port(row->device, row->port);
	take_readings(row, model, row->port, GROUP_HARDWARE);
	take_readings(row, model, row->port, GROUP_PMA);
	if (physical)
		take_readings(row, model, physical, GROUP_PMA);
}

static void put_info(struct sheet *sheet, const struct row *rows, size_t count)
{
	struct metric info = METRIC(sheet, "gauge", PREFIX "info", "Which adapter it is.");

	for (const struct row *row = rows; row < rows + count; row++) {
		const struct port_extras *extras = &row->port->extras;
		CLEANUP(labels_free) struct labels labels = {};

		if (row->port != row->device->ports)
			continue;
		label_add(&labels, "board_id", extras->board_id);
		label_add(&labels, "device", row->device->identity.name);
		label_add(&labels, "firmware_version", extras->firmware);
		label_add(&labels, "hca_type", extras->hca_type);
		put_count(&info, ALWAYS, &labels, 1);
	}
}

static struct maybe state_id(const struct port *port)
{
	static const char *const states[] = { "NOP",   "DOWN",	 "INIT",
					      "ARMED", "ACTIVE", "ACTIVE_DEFER" };

	for (size_t id = 0; id < ARRAY_SIZE(states); id++)
		if (!strcmp(port->state.state, states[id]))
			return (struct maybe){ id, true };
	return (struct maybe){};
}

static struct maybe physical_state_id(const struct port *port)
{
	return port->extras.physical_state;
}

static struct maybe link_rate(const struct port *port)
{
	return (struct maybe){ port->state.rate_bps / CHAR_BIT,
			       port->state.rate_bps || port_is_down(port) };
}

/* node_exporter divides whole numbers, so the usual 10 ms is 0. */
static struct maybe lifespan(const struct port *port)
{
	return (struct maybe){ port->extras.lifespan_ms.value / 1000,
			       port->extras.lifespan_ms.known };
}

static void put_gauges(struct sheet *sheet, const struct row *rows, size_t count)
{
	static const struct {
		const char *name, *help;
		struct maybe (*value_of)(const struct port *port);
	} gauges[] = {
		{ PREFIX "state_id", "1 down, 2 init, 3 armed, 4 active.", state_id },
		{ PREFIX "physical_state_id", "2 polling, 3 disabled, 5 up.", physical_state_id },
		{ PREFIX "rate_bytes_per_second", "The link's rate.", link_rate },
		{ PREFIX "lifespan_seconds", "From hw_counters/lifespan.", lifespan },
	};

	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++) {
		struct metric metric = METRIC(sheet, "gauge", gauges[i].name, gauges[i].help);

		for (const struct row *row = rows; row < rows + count; row++) {
			struct maybe gauge = gauges[i].value_of(row->port);

			if (gauge.known)
				put_count(&metric, ALWAYS, &row->labels, gauge.value);
		}
	}
}

static void put_counters(struct sheet *sheet, const struct row *rows, size_t count)
{
#define LEGACY_COLUMN(file, series, scale) \
	{ file, PREFIX series, "From counters_ext/" file ".", .unit = (scale) },
	static const struct column legacy[LEGACY_COUNT] = { LEGACY_COUNTERS(LEGACY_COLUMN) };

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		struct metric metric = METRIC(sheet, "counter", columns[i].name, columns[i].help);

		for (const struct row *row = rows; row < rows + count; row++)
			if (row->cells[i])
				put_count(&metric, ALWAYS, &row->labels,
					  row->cells[i]->value * columns[i].unit);
	}
	for (size_t i = 0; i < LEGACY_COUNT; i++) {
		struct metric metric = METRIC(sheet, "counter", legacy[i].name, legacy[i].help);

		for (const struct row *row = rows; row < rows + count; row++)
			if (row->port->extras.legacy[i].known)
				put_count(&metric, ALWAYS, &row->labels,
					  row->port->extras.legacy[i].value * legacy[i].unit);
	}
}

void put_node_exporter_metrics(struct sheet *sheet)
{
	CLEANUP(freep) struct row *rows = NULL;
	size_t count = 0;

	/* sysfs does not show a device that is in another namespace. */
	for_each_device(device, sheet->model) {
		for (size_t i = 0; i < device->port_count && !device->identity.netns; i++) {
			struct row *row = APPEND(rows, count);

			row->device = device;
			row->port = &device->ports[i];
			fill_row(row, sheet->model);
		}
	}

	put_info(sheet, rows, count);
	put_gauges(sheet, rows, count);
	put_counters(sheet, rows, count);
	while (count)
		labels_free(&rows[--count].labels);
}
