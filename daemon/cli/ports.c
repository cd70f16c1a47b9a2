// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cli/growth.h"
#include "cli/period.h"
#include "cli/verdict.h"

static const char *group_name(json_object *port)
{
	return field(port, "physical_port") ? text_of(port, "physical_port") : as_place(port);
}

/* Each VF and representor comes after its physical port. */
static int by_physical_port(const void *first, const void *second)
{
	json_object *a = *(json_object *const *)first, *b = *(json_object *const *)second;

	return strverscmp(group_name(a), group_name(b))					 ?:
		       COMPARE(!!field(a, "physical_port"), !!field(b, "physical_port")) ?:
		       strverscmp(as_place(a), as_place(b));
}

static const char *notes_of(json_object *port)
{
	const char *const notes[] = {
		counter_notes(port),
		flag_of(field(port, "pcie"), "downtrained") ? "downtrained" : "",
		field(port, "namespace") ?
			as_text("netns:%s", text_of(field(port, "namespace"), "inode")) :
			"",
	};
	const char *joined = "";

	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		if (*notes[i])
			joined = as_text("%s%s%s", joined, *joined ? "," : "", notes[i]);
	return joined;
}

static void print_clear_commands(json_object *port)
{
	json_object_object_foreach(members_of(port, "counters"), name, counter)
		if (field(counter, "clear"))
			printf("%s: %s is full. To clear it alone: %s\n", as_place(port), name,
			       text_of(counter, "clear"));
}

static void show_summary(json_object *ports)
{
	struct libscols_table *table = TABLE("PORT", "DRIVER", "STATE", ">LINK", ">TX", ">RX",
					     ">TX PKT", ">RX PKT", "NOTE");
	size_t representors = 0;
	json_object *port;

	for_each_row(port, ports) {
		if (!strcmp(text_of(port, "role"), "representor")) {
			representors++;
			continue;
		}
		ROW(table,
		    as_text("%s%s", field(port, "physical_port") ? "  " : "", as_place(port)),
		    text_of(port, "driver"), text_of(port, "state"),
		    as_bit_rate(field(port, "rate_bps"), 1), counter_rate(port, "tx_bytes"),
		    counter_rate(port, "rx_bytes"), counter_rate(port, "tx_packets"),
		    counter_rate(port, "rx_packets"), notes_of(port));
	}
	table_print(table);

	if (representors)
		printf("%zu representors repeat their VFs; --raw shows them.\n", representors);
	for_each_row(port, ports)
		print_clear_commands(port);
}

static void report_counters(json_object *port)
{
	print_counters(port, STRINGS("*"), false);
}

static void report_raw(json_object *port)
{
	struct libscols_table *table = TABLE("COUNTER", ">VALUE");

	json_object_object_foreach(members_of(port, "raw"), name, value)
		ROW(table, name, json_object_get_string(value));
	table_print(table);
}

static void (*const reports[OPTION_COUNT])(json_object *port) = {
	[OPTION_COUNTERS] = report_counters,
	[OPTION_RAW] = report_raw,
	[OPTION_CONGESTION] = report_congestion,
	[OPTION_DMA] = report_dma,
};

static void show_reports(const struct invocation *invocation, json_object *port)
{
	json_object *sampling = field(port, "sampling");

	if (!sampling)
		printf("%s: %s\n", as_place(port), text_of(port, "state"));
	else
		printf("%s: %s samples from %s, one every %s, %s skipped\n", as_place(port),
		       text_of(port, "samples"), text_of(sampling, "source"),
		       as_duration(field(sampling, "achieved_ms") ?: field(sampling, "interval_ms"),
				   1e-3),
		       text_of(sampling, "skipped"));
	for (size_t id = 0; id < OPTION_COUNT; id++)
		if (reports[id] && invocation->options[id])
			reports[id](port);
}

static void show_ports(const struct invocation *invocation, json_object *answer)
{
	json_object *ports = field(answer, "ports"), *port;
	bool in_detail = false;

	for (size_t id = 0; id < OPTION_COUNT; id++)
		in_detail |= reports[id] && invocation->options[id];
	if (length_of(ports))
		json_object_array_sort(ports, by_physical_port);

	print_period(answer);
	if (in_detail) {
		for_each_row(port, ports) {
			if (port_index)
				putchar('\n');
			show_reports(invocation, port);
		}
	} else if (field(answer, "until")) {
		table_print(ports_over_time(ports));
		table_print_apart(signs_over_time(ports, time_of(answer, "until")));
	} else {
		show_summary(ports);
	}
	explain_list(invocation, answer, "RDMA ports");
}

static void run_ports(const struct invocation *invocation)
{
	if (invocation->operand)
		die(EXIT_USAGE, "unexpected argument '%s'; try --help", invocation->operand);
	if (invocation->options[OPTION_RAW] && asks_for_the_past(invocation))
		die(EXIT_USAGE, "history does not keep the drivers' own names, which --raw shows; "
				"try --counters");
	request_run(invocation);
}

const struct command ports_command = {
	.name = "ports",
	.summary = "each port's state, traffic, congestion and PCIe health",
	.options = TAKES(DEVICE) | TAKES(COUNTERS) | TAKES(RAW) | TAKES(CONGESTION) | TAKES(DMA) |
		   TAKES_PERIOD,
	.show = show_ports,
	.execute = run_ports,
};
