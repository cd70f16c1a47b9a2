// SPDX-License-Identifier: GPL-2.0
/* rdmascope trace: runs a command with the verbs tracer preloaded, and reports what it posted. */
#include "cli/trace.h"
#include "cli/fetch.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#define REPORT_INTERVAL_NS NS_PER_SEC
#define LAST_REPORT_PATIENCE_NS (2 * NS_PER_SEC)
#define RETRY_PAUSE_MS 50

/* Reading a process's maps briefly holds up its own mmap(), so it is done ever more seldom. */
#define SEARCH_INTERVAL_MAX_NS (32 * NS_PER_SEC)

static const char usage[] =
	"Usage: rdmascope trace [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"Run a command, and report the RDMA requests that it and its children post: by type and\n"
	"peer, their latency, the hottest remote words, and how many compare-swaps fail.\n"
	"\n"
	"  --output FILE  write the report there, and not to standard error\n"
	"  --json         write it as JSON\n"
	"  --socket PATH  the daemon's socket (default " DEFAULT_SOCKET ")\n";

struct run {
	char **command;
	const char *socket;
	const char *output;
	bool json;

	struct trace_session session;
	struct trace_snapshot snapshot;
	struct trace_sender *sender;
};

/* Returns whether there is anything left to do. */
static bool parse(int argc, char **argv, struct run *run)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "socket", required_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	optind = 0;
	while ((option = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			die_of_option(option, argv);
		if (option == 'h')
			return false;
		if (option != 'j' && !*optarg)
			die(EXIT_USAGE, "option '--%s' needs a value",
			    option == 'o' ? "output" : "socket");
		run->json |= option == 'j';
		run->output = option == 'o' ? optarg : run->output;
		run->socket = option == 's' ? optarg : run->socket;
	}

	if (optind == argc)
		die(EXIT_USAGE, "no command to trace; try 'rdmascope trace -- COMMAND'");
	check_socket_path(run->socket);
	run->command = argv + optind;
	return true;
}

static int ms_until(uint64_t time_ns)
{
	uint64_t now_ns = monotonic_ns();

	return time_ns > now_ns ? (int)((time_ns - now_ns) / NS_PER_MS) + 1 : 0;
}

/* Gives the command's wait status. */
static int follow(struct run *run, pid_t child, int signals, uint64_t start_ns)
{
	uint64_t report_ns = start_ns + REPORT_INTERVAL_NS, search_ns = 0;
	int status;

	while (!trace_reap(child, signals, &status)) {
		uint64_t now_ns = monotonic_ns();

		if (now_ns >= report_ns) {
			report_ns = now_ns + REPORT_INTERVAL_NS;
			if (now_ns >= search_ns && !run->session.gaps) {
				search_ns = now_ns +
					    MIN((now_ns - start_ns) / 2, SEARCH_INTERVAL_MAX_NS);
				if (trace_misses_process(child, &run->session))
					run->session.gaps |= 1U << GAP_UNTRACED_PROCESS;
			}
			trace_session_read(&run->session, false, &run->snapshot);
			trace_send(run->sender, &run->snapshot.report);
		}
		trace_sender_wait(run->sender, signals, ms_until(report_ns));
	}
	return status;
}

/* A job's ranks end together, and the daemon takes only so many connections from one user. */
static void send_last_report(struct run *run)
{
	uint64_t deadline_ns = monotonic_ns() + LAST_REPORT_PATIENCE_NS;

	do {
		trace_send(run->sender, &run->snapshot.report);
		while (trace_sender_is_busy(run->sender) && ms_until(deadline_ns))
			trace_sender_wait(run->sender, -1, ms_until(deadline_ns));
	} while (trace_sender_may_retry(run->sender) && ms_until(deadline_ns) > RETRY_PAUSE_MS &&
		 !usleep(RETRY_PAUSE_MS * 1000));
}

/* In one piece, since other ranks may be writing theirs to the same place. */
static void write_report(const struct run *run, FILE *out, uint64_t duration_ns)
{
	json_object *report = trace_describe(&run->session, &run->snapshot, duration_ns,
					     trace_sender_error(run->sender));
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *buffer = must(open_memstream(&text, &size));

	if (run->json)
		fprintf(buffer, "%s\n",
			json_object_to_json_string_ext(report, JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		trace_show(buffer, report);
	fclose(buffer);
	json_object_put(report);

	/* The exit status is the command's, even so. */
	if (fwrite(text, 1, size, out) != size || fflush(out))
		fprintf(stderr, "rdmascope: cannot write the report: %s\n", strerror(errno));
}

static int run_trace(int argc, char **argv, const struct invocation *invocation)
{
	static struct run run;
	uint64_t start_ns, duration_ns;
	int signals, status;
	pid_t child;
	FILE *out;

	run.socket = invocation->socket;
	run.json = invocation->json;
	if (!parse(argc, argv, &run)) {
		fputs(usage, stdout);
		print_examples(invocation->command);
		return EXIT_SUCCESS;
	}

	out = run.output ? fopen(run.output, "we") : stderr;
	if (!out)
		die(EXIT_FAILURE, "cannot write %s: %s", run.output, strerror(errno));

	trace_session_open(&run.session);
	start_ns = monotonic_ns();
	child = trace_launch(run.command, &run.session, &signals);
	run.sender = trace_sender_new(run.socket);
	status = follow(&run, child, signals, start_ns);
	duration_ns = monotonic_ns() - start_ns;

	trace_session_read(&run.session, true, &run.snapshot);
	send_last_report(&run);
	write_report(&run, out, duration_ns);
	trace_sender_free(run.sender);
	return trace_exit_like(status);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "a command's requests, latencies, hot words and failed compare-swaps",
	.run = run_trace,
};
