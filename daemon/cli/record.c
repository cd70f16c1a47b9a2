// SPDX-License-Identifier: GPL-2.0
/* Copies the daemon's recording to a file, a whole line at a time, and ends it properly. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "cli/moment.h"
#include "cli/output.h"
#include "export/json.h"
#include "history/line.h"

#define DURATION_MAX_S (366 * 24 * 3600.0)

static volatile sig_atomic_t stop_wanted;

static struct output output;
static struct printbuf *rest; /* of a line that has not all come */
static uint64_t gaps;

static uint64_t parse_duration_us(const char *text)
{
	struct span span = parse_span(text);

	if (span.rest && !*span.rest && !span.says_m && span.seconds >= 1e-3 &&
	    span.seconds <= DURATION_MAX_S)
		return (uint64_t)(span.seconds * US_PER_SEC);
	die(EXIT_USAGE, "--duration must be like 90, 45s, 5m or 2h, and at most a year, not '%s'",
	    text);
}

static void take_bytes(const char *data, size_t size)
{
	const char *last = memrchr(data, '\n', size);
	size_t whole = last ? last + 1 - data : 0;

	if (whole) {
		printbuf_memappend(rest, data, (int)whole);
		for (const char *at = rest->buf; (at = strstr(at, "\"type\":\"gap\"")); at++)
			gaps++;
		output_put(&output, rest->buf, printbuf_length(rest));
		printbuf_reset(rest);
	}
	printbuf_memappend(rest, data + whole, (int)(size - whole));
}

static bool should_stop(void)
{
	return stop_wanted;
}

static void on_signal(int number)
{
	stop_wanted = true;
}

/* A second signal is not caught, in case the output is stuck. */
static void stop_on_signals(uint64_t after_us)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGALRM };
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_RESTART | SA_RESETHAND };
	struct itimerval timer = { .it_value = { (time_t)(after_us / 1000000),
						 (suseconds_t)(after_us % 1000000) } };

	/* nohup has set SIGHUP aside. */
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i] != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
}

static void run_record(const struct invocation *invocation)
{
	static const struct raw_reader reader = { take_bytes, should_stop };
	const char *duration = invocation->options[OPTION_DURATION], *path = invocation->operand;
	uint64_t duration_us = duration ? parse_duration_us(duration) : 0;

	output = output_to(invocation, path);
	if (!path && isatty(STDOUT_FILENO))
		die(EXIT_USAGE, "name a file to record to, or - for the terminal");

	rest = must(printbuf_new());
	stop_on_signals(duration_us);
	request_raw(invocation, &reader);
	printbuf_free(rest);
	if (!output.file)
		die(EXIT_FAILURE, "stopped before the daemon at %s had answered",
		    invocation->socket);

	output_put(&output, RECORDING_END, strlen(RECORDING_END));
	output_close(&output);
	if (gaps)
		fprintf(stderr,
			"%s: the recording has %ju gap(s), where it was written too slowly\n",
			program_invocation_short_name, (uintmax_t)gaps);
	if (!stop_wanted)
		die(EXIT_FAILURE, "lost the daemon at %s; the recording is whole up to then",
		    invocation->socket);
}

const struct command record_command = {
	.name = "record",
	.summary = "write what the daemon sees to a file, for replay",
	.options = TAKES(DURATION) | TAKES(FORCE),
	.usage = "Usage: rdmascope record [OPTION]... [FILE]\n"
		 "Write what the daemon sees to FILE or the standard output, until interrupted.\n",
	.execute = run_record,
};
