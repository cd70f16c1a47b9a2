// SPDX-License-Identifier: GPL-2.0
/* The command lines of probe and bench, and the port that they mean. */
#include <getopt.h>
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "cli/probe.h"
#include "probe/address.h"

#define REQUESTERS (FOR_PROBE | FOR_BENCH)
#define ANY (REQUESTERS | FOR_RESPONDER)
#define OPTION_BASE 256
#define PORTS_NAMED 4

enum {
	DEVICE,
	PEER,
	COUNT,
	CELL_MS,
	CLIENTS,
	STATE_DIR,
	LISTEN,
	ALLOW_BENCH,
	LIFETIME,
	GID_INDEX,
	SERVICE_LEVEL,
	TRAFFIC_CLASS,
	JSON,
	SOCKET,
	HELP,
	FLAG_COUNT
};

static const struct flag {
	const char *name;
	const char *argument;
	unsigned int commands;
	const char *help;
	uint64_t min, max, initial; /* a number, if it has a maximum */
} flags[FLAG_COUNT] = {
	[DEVICE] = { "device", "NAME[/PORT]", ANY, "needed if several ports are active" },
	[PEER] = { "peer", "HOST[:PORT]", REQUESTERS,
		   "a responder (default port " RESPONDER_PORT ")" },
	[COUNT] = { "count", "N", FOR_PROBE, "operations of each kind", 1, 10000000, 1000 },
	[CELL_MS] = { "cell-ms", "N", FOR_BENCH, "the time of one measurement", 10, 10000, 500 },
	[CLIENTS] = { "clients", "N", FOR_BENCH, "operations in flight for a rate", 1, SLOTS_MAX,
		      32 },
	[STATE_DIR] = { "state-dir", "DIR", FOR_BENCH,
			"where to keep the calibration (default: the daemon's)" },
	[LISTEN] = { "listen", "ADDR[:PORT]", FOR_RESPONDER, "be the responder, on this address" },
	[ALLOW_BENCH] = { "allow-bench", NULL, FOR_RESPONDER,
			  "let any client of the responder load this adapter" },
	[LIFETIME] = { "for", "SECONDS", FOR_RESPONDER, "end the responder after this long", 1,
		       UINT32_MAX },
	[GID_INDEX] = { "gid-index", "N", ANY, "in place of the best GID", 0, UINT8_MAX },
	[SERVICE_LEVEL] = { "service-level", "N", REQUESTERS, "of the packets, both ways", 0,
			    SERVICE_LEVEL_MAX },
	[TRAFFIC_CLASS] = { "traffic-class", "N", REQUESTERS, "likewise; on RoCE, DSCP times 4", 0,
			    UINT8_MAX },
	[JSON] = { "json", NULL, REQUESTERS, "print JSON in place of the table" },
	[SOCKET] = { "socket", "PATH", ANY, "the daemon's socket; none has to run" },
	[HELP] = { "help", NULL, ANY, "this text" },
};

static atomic_bool stop;
static volatile sig_atomic_t stop_signal;

static void on_signal(int number)
{
	stop_signal = number;
	stop = true;
}

/* As a shell would report the signal that stopped us. */
static int interruption_status(void)
{
	return stop_signal ? 128 + stop_signal : 0;
}

void die_of_problem(const struct link_plan *plan, const struct problem *problem)
{
	die(interruption_status() ?: EXIT_FAILURE, "%s/%u%s%s: %s", plan->device, plan->port,
	    plan->peer ? " to " : "", plan->peer ?: "", problem->text);
}

int conclude(const struct probe_options *options, json_object *result,
	     void (*show)(json_object *result))
{
	if (options->json)
		puts(json_object_to_json_string_ext(result, JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		show(result);
	json_object_put(result);

	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILURE, "cannot write the output: %m");
	return interruption_status();
}

static void print_help(const struct command *command, unsigned int commands)
{
	printf("Usage: rdmascope %s [OPTION]...\nShow %s.\n\n", command->name, command->summary);
	for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++)
		if (flag->commands & commands)
			printf("  --%-19s  %s%s\n",
			       as_text("%s %s", flag->name, flag->argument ?: ""), flag->help,
			       flag->initial ? as_text(" (default %" PRIu64 ")", flag->initial) :
					       "");
}

static void read_flags(int argc, char **argv, const char *given[FLAG_COUNT])
{
	struct option options[FLAG_COUNT + 1] = {};
	int option;

	for (int i = 0; i < FLAG_COUNT; i++)
		options[i] = (struct option){ flags[i].name,
					      flags[i].argument ? required_argument : no_argument,
					      NULL, OPTION_BASE + i };

	optind = 0;
	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			die_of_option(option, argv);
		option = option == 'h' ? HELP : option - OPTION_BASE;
		if (optarg && !*optarg)
			die(EXIT_USAGE, "option '--%s' needs a value", flags[option].name);
		given[option] = optarg ?: "";
	}
	if (optind < argc)
		die(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
}

static void check_flags(const char *const given[FLAG_COUNT], enum local_command command)
{
	const char *name = command == FOR_BENCH ? "bench" :
			   command == FOR_PROBE ? "probe" :
						  "probe --listen";

	for (size_t i = 0; i < FLAG_COUNT; i++) {
		if (given[i] && command == FOR_PROBE && flags[i].commands == FOR_RESPONDER)
			die(EXIT_USAGE, "option '--%s' needs --listen", flags[i].name);
		if (given[i] && !(flags[i].commands & command))
			die(EXIT_USAGE, "'%s' does not take option '--%s'", name, flags[i].name);
		if (given[i] && (i == PEER || i == LISTEN) && !address_is_valid(given[i]))
			die(EXIT_USAGE, "--%s: expected %s, with a port from 1 to %d, not '%s'",
			    flags[i].name, flags[i].argument, UINT16_MAX, given[i]);
	}
}

static uint64_t number_given(const char *const given[FLAG_COUNT], size_t id)
{
	const struct flag *flag = &flags[id];
	uint64_t number = flag->initial;

	if (given[id] && !parse_number(given[id], flag->min, flag->max, &number))
		die(EXIT_USAGE,
		    "--%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		    flag->name, flag->min, flag->max, given[id]);
	return number;
}

struct found_port {
	char device[IBV_SYSFS_NAME_MAX];
	uint32_t number;
};

/* Those that a NAME or NAME/PORT matches, or with NULL all. Down ones only if none is active. */
static size_t find_ports(const char *wanted, struct found_port **ports)
{
	size_t count = 0;
	glob_t paths;

	glob(DEVICES_DIRECTORY "/*/ports/*", 0, NULL, &paths);
	for (int pass = 0; pass < 2 && !count; pass++) {
		for (size_t i = 0; i < paths.gl_pathc; i++) {
			const char *name = paths.gl_pathv[i] + sizeof(DEVICES_DIRECTORY);
			struct found_port port = { .number = strtoul(strrchr(name, '/') + 1, NULL,
								     10) };
			char state[32];

			snprintf(port.device, sizeof(port.device), "%.*s", (int)strcspn(name, "/"),
				 name);
			if (wanted && strcmp(wanted, port.device) != 0 &&
			    strcmp(wanted, as_text("%s/%u", port.device, port.number)) != 0)
				continue;
			adapter_attribute(port.device, as_text("ports/%u/state", port.number),
					  state, sizeof(state));
			if (pass || strtol(state, NULL, 10) == IBV_PORT_ACTIVE)
				*APPEND(*ports, count) = port;
		}
	}
	globfree(&paths);
	return count;
}

/* It never guesses among several: what is sent through an adapter is the operator's decision. */
static void choose_port(const char *wanted, struct probe_options *options)
{
	CLEANUP(freep) struct found_port *ports = NULL;
	size_t count = find_ports(wanted, &ports);
	const char *names = "";

	if (!count && wanted)
		die(EXIT_FAILURE, "there is no RDMA device or port '%s'", wanted);
	if (!count)
		die(EXIT_FAILURE, "there is no RDMA device here");

	for (size_t i = 0; i < MIN(count, PORTS_NAMED); i++)
		names = as_text("%s%s%s/%u", names, i ? ", " : "", ports[i].device,
				ports[i].number);
	if (count > 1)
		die(EXIT_USAGE, "choose a port with --device: %s%s", names,
		    count > PORTS_NAMED ? ", ..." : "");

	memcpy(options->device, ports->device, sizeof(options->device));
	options->plan.device = options->device;
	options->plan.port = ports->number;
}

void probe_options_parse(int argc, char **argv, const struct invocation *invocation,
			 enum local_command command, struct probe_options *options)
{
	/* A second signal ends us at once, should a driver be stuck. */
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
	const char *given[FLAG_COUNT] = { [JSON] = invocation->json ? "" : NULL };

	read_flags(argc, argv, given);
	if (given[HELP]) {
		print_help(invocation->command,
			   command | (command == FOR_PROBE ? FOR_RESPONDER : 0));
		print_examples(invocation->command);
		exit(EXIT_SUCCESS);
	}
	check_flags(given, command == FOR_PROBE && given[LISTEN] ? FOR_RESPONDER : command);

	*options = (struct probe_options){
		.plan = { .peer = given[PEER],
			  .purpose = command == FOR_BENCH ? PURPOSE_BENCH : PURPOSE_PROBE,
			  .gid_index = given[GID_INDEX] ? (int)number_given(given, GID_INDEX) :
							  GID_INDEX_ANY,
			  .service_level = number_given(given, SERVICE_LEVEL),
			  .traffic_class = number_given(given, TRAFFIC_CLASS),
			  .stop = &stop },
		.socket = given[SOCKET] ?: invocation->socket,
		.listen = given[LISTEN],
		.state_dir = given[STATE_DIR],
		.count = number_given(given, COUNT),
		.lifetime_s = number_given(given, LIFETIME),
		.cell_ms = number_given(given, CELL_MS),
		.clients = number_given(given, CLIENTS),
		.allow_bench = given[ALLOW_BENCH],
		.json = given[JSON],
	};
	choose_port(given[DEVICE], options);

	adapters_init();
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}
