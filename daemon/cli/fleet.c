// SPDX-License-Identifier: GPL-2.0
/* rdmascope fleet: which node and job are at the root of a cluster's trouble. */
#include "cli/fleet.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "cli/fields.h"
#include "cli/moment.h"
#include "cli/request.h"
#include "cli/verdict.h"
#include "export/json.h"

enum setting {
	SETTING_PROMETHEUS,
	SETTING_AT,
	SETTING_MATCH,
	SETTING_TOKEN_FILE,
	SETTING_NETRC_FILE,
	SETTING_CA_FILE,
	SETTING_CERT_FILE,
	SETTING_JSON,
	SETTING_HELP,
	SETTING_COUNT
};

#define SETTING(id, name, argument) [SETTING_##id] = { name, argument, NULL, SETTING_##id }

static const struct option options[SETTING_COUNT + 1] = {
	SETTING(PROMETHEUS, "prometheus", required_argument),
	SETTING(AT, "at", required_argument),
	SETTING(MATCH, "match", required_argument),
	SETTING(TOKEN_FILE, "token-file", required_argument),
	SETTING(NETRC_FILE, "netrc-file", required_argument),
	SETTING(CA_FILE, "ca-file", required_argument),
	SETTING(CERT_FILE, "cert-file", required_argument),
	SETTING(JSON, "json", no_argument),
	SETTING(HELP, "help", no_argument),
};

static const char usage[] =
	"Usage: rdmascope fleet --prometheus URL [OPTION]...\n"
	"Name the node and job at the root of a cluster's trouble, and those that suffer.\n\n"
	"  --prometheus URL   the server that scrapes the nodes' /metrics\n"
	"  --at TIME          as things were then, such as 02:14 or '10 min ago'\n"
	"  --match LABELS     only the nodes with these labels, such as 'cluster=\"a\"'\n"
	"  --token-file FILE  send the bearer token in this file\n"
	"  --netrc-file FILE  take the user and password from this file\n"
	"  --ca-file FILE     trust this certificate authority\n"
	"  --cert-file FILE   present the certificate and key in this file\n"
	"  --json             print JSON, with every node\n\n"
	"Exit status: 0 healthy, 1 degraded, 2 critical, 3 unknown.";

/* Scripts act on the exit status, so no failure of ours may pass for degraded or critical. */
static int on_failure(const char *reason)
{
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, reason);
	return EXIT_UNKNOWN;
}

/* A mistake's message shows no value, which could be a URL with its password. */
static void parse(int argc, char **argv, const char *given[SETTING_COUNT])
{
	int option;

	optind = 0;
	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == '?' || option == ':') {
			argv[optind - 1][strcspn(argv[optind - 1], "=:")] = '\0';
			die_of_option(option, argv);
		}
		option = option == 'h' ? SETTING_HELP : option;
		if (optarg && !*optarg)
			die(EXIT_USAGE, "option '--%s' needs a value", options[option].name);
		given[option] = optarg ?: "";
	}
	if (optind < argc)
		die(EXIT_USAGE, "unexpected argument; a URL goes after --prometheus");
	if (!given[SETTING_PROMETHEUS] && !given[SETTING_HELP])
		die(EXIT_USAGE, "no server given; try 'rdmascope fleet --prometheus URL'");
}

static double asked_time(const char *text)
{
	int64_t now_us = (int64_t)(wall_clock_ns(now_ns()) / NS_PER_US);
	struct moment moment = parse_moment(text, now_us, 0);

	if (*moment.mistake)
		die(EXIT_USAGE, "--at: %s", moment.mistake);
	if (moment.time_us > now_us + US_PER_MIN || moment.time_us < US_PER_DAY)
		die(EXIT_USAGE, "--at: '%s' is %s", text,
		    moment.time_us > now_us ? "in the future" : "too long ago");
	return (double)moment.time_us / US_PER_SEC;
}

/* People copy matchers from a query, with their braces. */
static char *without_braces(const char *match)
{
	size_t length = strlen(match);

	if (*match == '{' && match[length - 1] == '}')
		return must(strndup(match + 1, length - 2));
	return must(strdup(match));
}

static int run_fleet(int argc, char **argv, const struct invocation *invocation)
{
	static struct prometheus server;
	static struct fleet fleet;
	const char *given[SETTING_COUNT] = { [SETTING_MATCH] = "" };
	CLEANUP(freep) char *match = NULL;
	json_object *verdict;
	int status;

	die_through(on_failure);
	parse(argc, argv, given);
	if (given[SETTING_HELP]) {
		puts(usage);
		print_examples(invocation->command);
		return EXIT_SUCCESS;
	}

	server.time = given[SETTING_AT] ? asked_time(given[SETTING_AT]) : 0;
	prometheus_open(&server, &(struct prometheus_access){
					 given[SETTING_PROMETHEUS], given[SETTING_TOKEN_FILE],
					 given[SETTING_NETRC_FILE], given[SETTING_CA_FILE],
					 given[SETTING_CERT_FILE] });
	/* Anyone can read a command line. */
	explicit_bzero((char *)given[SETTING_PROMETHEUS], strlen(given[SETTING_PROMETHEUS]));

	match = without_braces(given[SETTING_MATCH]);
	fleet_gather(&fleet, &server, match);
	verdict = fleet_verdict(&fleet);
	prometheus_close(&server);

	if (invocation->json || given[SETTING_JSON])
		puts(json_as_it_came(verdict));
	else
		print_fleet(verdict);
	status = verdict_status(verdict);
	json_object_put(verdict);
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return status;
}

const struct command fleet_command = {
	.name = "fleet",
	.summary = "the node and job at the root of a cluster's trouble",
	.run = run_fleet,
};
