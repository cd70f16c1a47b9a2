// SPDX-License-Identifier: GPL-2.0
/* The ports' part of /metrics. */
#include <math.h>
#include <string.h>

#include "export/metrics.h"

/* Prometheus's default interval. */
#define WINDOW_DEFAULT_S 60

#define RATIO_DECIMALS 4
#define RATIO_UNITS 1e4
#define NAME_SIZE 96

struct port_groups {
	size_t core, counters, details;
};

struct port_sheet {
	struct sheet *sheet;
	const struct port_rows *ports;
	struct port_groups *groups; /* one for each port */
};

static const struct port_groups *groups_of(const struct port_sheet *part,
					   const struct port_row *row)
{
	return &part->groups[row - part->ports->rows];
}

static const char *function_of(const struct port_row *row)
{
	if (is_representor(&row->device->identity, row->port->number))
		return "representor";
	return row->device->identity.is_virtual ? "virtual" : "physical";
}

static void put_identities(const struct port_sheet *part)
{
	struct metric info = GAUGE(part->sheet, "port_info", "What kind of port it is.");

	for_each_port_row(row, part->ports) {
		CLEANUP(labels_free)
		struct labels labels =
			labels_with(&row->labels, "driver", device_driver_name(row->device));

		label_add(&labels, "link_layer", row->port->state.link_layer);
		label_add(&labels, "netdev", row->port->state.netdev);
		label_add(&labels, "function", function_of(row));
		put_count(&info, groups_of(part, row)->core, &labels, 1);
	}
}

enum fact {
	FACT_ACTIVE,
	FACT_LINK_RATE,
	FACT_TX_UTILIZATION,
	FACT_RX_UTILIZATION,
	FACT_SATURATED, /* from here on, they go with the counters */
	FACT_RX_PAUSE,
	FACT_TX_PAUSE,
	FACT_CONTROL,
	FACT_THROTTLES,
	FACT_LANES,
	FACT_MAX_LANES,
	FACT_SPEED,
	FACT_MAX_SPEED,
	FACT_SAMPLES, /* and from here on with the details */
	FACT_SKIPPED,
	FACT_INTERVAL,
	FACT_COUNT
};

static struct maybe unless_zero(uint64_t value)
{
	return (struct maybe){ value, value };
}

static struct maybe utilization(const struct model *model, const struct port *port,
				enum counter_id id)
{
	struct figure bytes = counter_figure(&port->counters[id], model->now_ns);

	if (!bytes.present || !bytes.has_rate || !port->state.rate_bps)
		return (struct maybe){};
	return (struct maybe){
		llround(bytes.rate * CHAR_BIT / (double)port->state.rate_bps * RATIO_UNITS), true
	};
}

/* PromQL cannot take the rate of several metrics at once. One that is gone keeps its part. */
static struct maybe all_pauses(const struct model *model, const struct port *port,
			       enum counter_id global, enum counter_id first_priority)
{
	struct maybe sum = {};

	for (size_t i = 0; i <= PRIORITY_COUNT; i++) {
		const struct counter *counter =
			&port->counters[i ? first_priority + i - 1 : global];
		struct figure figure = counter_figure(counter, model->now_ns);

		sum.value += counter->total;
		sum.known |= figure_is_live(&figure);
	}
	return sum;
}

static struct maybe fact_of(const struct model *model, const struct port_row *row, enum fact fact)
{
	const struct port *port = row->port;
	bool is_main = port->number == main_port(&row->device->identity);
	struct pcie_link pcie = is_main ? row->device->pcie : (struct pcie_link){};
	bool control_known = port->congestion_known && model_has_module(model);
	uint64_t saturated = 0;

	switch (fact) {
	case FACT_ACTIVE:
		return (struct maybe){ !strcmp(port->state.state, "ACTIVE"), *port->state.state };
	case FACT_LINK_RATE:
		return unless_zero(port->state.rate_bps / CHAR_BIT);
	case FACT_TX_UTILIZATION:
		return utilization(model, port, COUNTER_TX_BYTES);
	case FACT_RX_UTILIZATION:
		return utilization(model, port, COUNTER_RX_BYTES);
	case FACT_SATURATED:
		for (size_t id = 0; id < COUNTER_COUNT; id++)
			saturated += port->counters[id].present && port->counters[id].saturated;
		return (struct maybe){ saturated, port->samples };
	case FACT_RX_PAUSE:
		return all_pauses(model, port, COUNTER_RX_PAUSE_US, COUNTER_RX_PRIO0_PAUSE_US);
	case FACT_TX_PAUSE:
		return all_pauses(model, port, COUNTER_TX_PAUSE_US, COUNTER_TX_PRIO0_PAUSE_US);
	case FACT_CONTROL:
		return (struct maybe){ port_controls_congestion(port), control_known };
	case FACT_THROTTLES:
		return (struct maybe){ port->throttle_count, control_known };
	case FACT_LANES:
		return unless_zero(pcie.width);
	case FACT_MAX_LANES:
		return unless_zero(pcie.max_width);
	case FACT_SPEED:
		return unless_zero(pcie.speed * UINT64_C(1000000));
	case FACT_MAX_SPEED:
		return unless_zero(pcie.max_speed * UINT64_C(1000000));
	case FACT_SAMPLES:
		return (struct maybe){ port->samples, true };
	case FACT_SKIPPED:
		return (struct maybe){ port->skipped, true };
	default:
		return unless_zero(port->achieved_ns / NS_PER_US);
	}
}

static void put_facts(const struct port_sheet *part)
{
	static const uint8_t decimals[FACT_COUNT] = { [FACT_TX_UTILIZATION] = RATIO_DECIMALS,
						      [FACT_RX_UTILIZATION] = RATIO_DECIMALS,
						      [FACT_RX_PAUSE] = MICRO,
						      [FACT_TX_PAUSE] = MICRO,
						      [FACT_INTERVAL] = MICRO };
	struct sheet *sheet = part->sheet;
	/* clang-format off */
	struct metric metrics[FACT_COUNT] = {
		[FACT_ACTIVE] = GAUGE(sheet, "port_active", "Whether the port's state is ACTIVE."),
		[FACT_LINK_RATE] = GAUGE(sheet, "port_link_bytes_per_second", "The link's rate."),
		[FACT_TX_UTILIZATION] = GAUGE(sheet, "port_tx_utilization_ratio",
			"Share of the link's rate that was sent in the last second or two."),
		[FACT_RX_UTILIZATION] = GAUGE(sheet, "port_rx_utilization_ratio",
			"Share of the link's rate that was received in the last second or two."),
		[FACT_SATURATED] = GAUGE(sheet, "port_saturated_counters",
			"Counters that are full, and so left out."),
		[FACT_RX_PAUSE] = COUNTER(sheet, "port_rx_all_pause_seconds",
			"Time for which the link partner paused this port, added over the priorities."),
		[FACT_TX_PAUSE] = COUNTER(sheet, "port_tx_all_pause_seconds",
			"Time for which this port paused the link partner, added over the priorities."),
		[FACT_CONTROL] = GAUGE(sheet, "port_congestion_control_enabled",
			"Whether the InfiniBand adapter obeys congestion notifications."),
		[FACT_THROTTLES] = COUNTER(sheet, "port_throttles",
			"Entries seen in the InfiniBand adapter's congestion log."),
		[FACT_LANES] = GAUGE(sheet, "port_pcie_lanes", "Width of the adapter's PCIe link."),
		[FACT_MAX_LANES] = GAUGE(sheet, "port_pcie_max_lanes",
			"The widest PCIe link that the adapter can have."),
		[FACT_SPEED] = GAUGE(sheet, "port_pcie_transfers_per_second",
			"Speed of each lane of the adapter's PCIe link."),
		[FACT_MAX_SPEED] = GAUGE(sheet, "port_pcie_max_transfers_per_second",
			"The fastest PCIe lanes that the adapter can have."),
		[FACT_SAMPLES] = COUNTER(sheet, "port_samples", "Readings of the port."),
		[FACT_SKIPPED] = COUNTER(sheet, "port_samples_skipped",
			"Readings that were due and could not be taken in time."),
		[FACT_INTERVAL] = GAUGE(sheet, "port_sample_interval_seconds",
			"Mean time between the latest readings."),
	};
	/* clang-format on */

	for (size_t fact = 0; fact < FACT_COUNT; fact++) {
		for_each_port_row(row, part->ports) {
			const struct port_groups *groups = groups_of(part, row);
			struct maybe value = fact_of(sheet->model, row, fact);

			if (value.known)
				put_decimal(&metrics[fact],
					    fact < FACT_SATURATED ? groups->core :
					    fact < FACT_SAMPLES	  ? groups->counters :
								    groups->details,
					    &row->labels, value.value, decimals[fact]);
		}
	}
}

static bool is_basic_traffic(enum counter_id id)
{
	return id == COUNTER_TX_BYTES || id == COUNTER_RX_BYTES || id == COUNTER_TX_PACKETS ||
	       id == COUNTER_RX_PACKETS;
}

/* Seven of the eight priorities are seldom used, and they are half of an Ethernet port's series. */
static size_t group_of_counter(const struct port_groups *groups, enum counter_id id, uint64_t total)
{
	if (is_basic_traffic(id))
		return groups->core;
	if (!total && id >= COUNTER_RX_PRIO0_PAUSE_FRAMES && id <= COUNTER_RX_PRIO7_DISCARDS)
		return groups->details;
	return groups->counters;
}

struct counter_metric {
	struct metric metric;
	unsigned int decimals;
	char name[NAME_SIZE];
	char help[2 * NAME_SIZE];
};

/* Prometheus wants seconds, and takes "bits" in a name for an amount of data. */
static void name_counter(struct counter_metric *named, struct sheet *sheet, enum counter_id id)
{
	const struct counter_info *info = &counter_info[id];
	char *end = stpcpy(stpcpy(named->name, "rdmascope_port_"), info->name);

	named->metric =
		METRIC(sheet, info->is_gauge ? "gauge" : "counter", named->name, info->help);
	if (!strcmp(end - strlen("_us"), "_us")) {
		end = stpcpy(end - strlen("_us"), "_seconds");
		stpcpy(stpcpy(named->help, "S"), info->help + strlen("Micros"));
		named->metric.help = named->help;
		named->decimals = MICRO;
	} else if (id == COUNTER_ETH_CORRECTED_BITS) {
		end = stpcpy(end - strlen("corrected_bits"), "fec_corrections");
	}
	stpcpy(end, info->is_gauge ? "" : "_total");
}

static void put_counters(const struct port_sheet *part, enum counter_id id)
{
	struct counter_metric named;

	named.metric.sheet = NULL;
	named.decimals = 0;
	for_each_port_row(row, part->ports) {
		struct figure figure;

		if (!row->port->counters[id].present)
			continue;
		figure = counter_figure(&row->port->counters[id], part->sheet->model->now_ns);
		if (!named.metric.sheet)
			name_counter(&named, part->sheet, id);
		if (figure_is_live(&figure))
			put_decimal(&named.metric,
				    group_of_counter(groups_of(part, row), id, figure.total),
				    &row->labels, figure.total, named.decimals);
	}
}

static void put_peaks(const struct port_sheet *part)
{
	uint64_t window_s = part->sheet->query->window ?: WINDOW_DEFAULT_S;

	put_single(GAUGE(part->sheet, "peak_window_seconds", "How far back the peak rates reach."),
		   window_s, 0);
	for (size_t kind = 0; kind < PEAK_KINDS; kind++) {
		char name[NAME_SIZE];
		struct metric peak =
			METRIC(part->sheet, "gauge", name,
			       "The highest rate from one reading to the next in the peak window.");

		stpcpy(stpcpy(stpcpy(name, "rdmascope_port_peak_"),
			      counter_info[peak_counters[kind]].name),
		       "_per_second");
		for_each_port_row(row, part->ports) {
			double rate = peak_rate(row->port->peaks, kind, part->sheet->model->now_ns,
						window_s);

			if (rate >= 0)
				put_count(&peak, groups_of(part, row)->core, &row->labels,
					  llround(rate));
		}
	}
}

void put_port_metrics(struct sheet *sheet, const struct port_rows *ports)
{
	CLEANUP(freep) struct port_groups *groups = must(calloc(ports->count + 1, sizeof(*groups)));
	const struct port_sheet part = { sheet, ports, groups };
	uint64_t omitted = 0;

	for (size_t i = 0; i < ports->count; i++) {
		groups[i].core = sheet_group(sheet, TIER_PORTS);
		groups[i].counters = sheet_group(sheet, TIER_PORT_COUNTERS);
		groups[i].details = sheet_group(sheet, TIER_PORT_DETAILS);
		omitted += sheet->groups[groups[i].core].omitted;
	}

	put_single(GAUGE(sheet, "ports_omitted", "Ports left out to bound the number of series."),
		   omitted, 0);
	put_identities(&part);
	put_facts(&part);
	put_peaks(&part);
	for (size_t id = 0; id < COUNTER_COUNT; id++)
		put_counters(&part, id);
}
