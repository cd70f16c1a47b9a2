// SPDX-License-Identifier: GPL-2.0
/* Scripts act on the exit status, so no failure of ours may pass for degraded or critical. */
#include "cli/verdict.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "cli/fields.h"

static const struct verdict_form *shown_as;
static bool as_json;
static int exit_status = EXIT_UNKNOWN;

int verdict_status(json_object *why)
{
	static const char *const statuses[EXIT_UNKNOWN] = { "healthy", "degraded", "critical" };
	int status = 0;

	while (status < EXIT_UNKNOWN && strcmp(text_of(why, "status"), statuses[status]) != 0)
		status++;
	return status;
}

const char *as_place(json_object *finding)
{
	if (field(finding, "port"))
		return as_text("%s/%s", text_of(finding, "device"), text_of(finding, "port"));
	return field(finding, "device") ? text_of(finding, "device") : "this node";
}

const char *as_age(json_object *finding)
{
	uint64_t seconds = number_of(finding, "duration_s"), minutes = seconds / 60;

	if (minutes < 2)
		return as_text("%" PRIu64 " s", seconds);
	return minutes < 120 ? as_text("%" PRIu64 " min", minutes) :
			       as_text("%" PRIu64 " h", minutes / 60);
}

static int on_failure(const char *reason)
{
	if (shown_as->no_answer && !as_json)
		printf("%s%s\n", shown_as->no_answer, reason);
	else
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, reason);
	return EXIT_UNKNOWN;
}

static void on_answer(const struct invocation *invocation, json_object *why)
{
	exit_status = verdict_status(why);
	if (as_json)
		puts(json_object_to_json_string_ext(why, JSON_C_TO_STRING_PLAIN |
								 JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		shown_as->print(why);
}

int verdict_run(int argc, char **argv, const struct invocation *invocation,
		const struct verdict_form *form)
{
	static const struct option options[] = { { "socket", required_argument, NULL, 's' },
						 { "json", no_argument, NULL, 'j' },
						 { "help", no_argument, NULL, 'h' },
						 {} };
	static const struct command view = { .name = "why", .show = on_answer };
	struct invocation request = { .command = &view, .socket = invocation->socket };
	int option;

	shown_as = form;
	as_json = invocation->json;
	die_through(on_failure);

	optind = 0;
	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h') {
			printf("%s\n  --json         print the daemon's answer as it came\n"
			       "  --socket PATH  the daemon's socket (default " DEFAULT_SOCKET ")\n"
			       "\nExit status: 0 healthy, 1 degraded, 2 critical, 3 unknown.\n",
			       form->usage);
			print_examples(invocation->command);
			return EXIT_SUCCESS;
		}
		if (option == 's' && !*optarg)
			die(EXIT_USAGE, "option '--socket' needs a value");
		if (option == 's')
			request.socket = optarg;
		else if (option == 'j')
			as_json = true;
		else
			die_of_option(option, argv);
	}
	if (optind < argc)
		die(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);

	request_run(&request);
	return exit_status;
}
