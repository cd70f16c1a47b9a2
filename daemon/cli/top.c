// SPDX-License-Identifier: GPL-2.0
/* rdmascope top: its options and its loop. */
#include "cli/top.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/fetch.h"

#define INTERVAL_MAX_S 60

static volatile sig_atomic_t stopped;

static void on_signal(int number)
{
	stopped = true;
}

static uint64_t interval_of(const struct invocation *invocation)
{
	const char *given = invocation->options[OPTION_INTERVAL];
	uint64_t seconds = 1;

	if (given && !parse_number(given, 1, INTERVAL_MAX_S, &seconds))
		die(EXIT_USAGE,
		    "--interval must be a whole number of seconds from 1 to %d, not '%s'",
		    INTERVAL_MAX_S, given);
	return seconds;
}

/* Returns whether there were any. A resize comes as a key too. */
static bool take_keys(struct top *top)
{
	bool any = false;
	int key;

	while (!stopped && (key = read_key()) != ERR) {
		if (!take_key(top, key))
			stopped = true;
		any = true;
	}
	return any;
}

static void run_top(const struct invocation *invocation)
{
	const struct sigaction action = { .sa_handler = on_signal };
	uint64_t interval_s = interval_of(invocation);
	static struct top top;

	if (invocation->operand)
		die(EXIT_USAGE, "unexpected argument '%s'; try --help", invocation->operand);
	check_socket_path(invocation->socket);

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	paint_begin(invocation->options[OPTION_ASCII]);
	feed_start(&top.feed, invocation->socket, interval_s);
	page_open(&top, PAGE_OVERVIEW, NULL);
	draw_screen(&top);

	/* Under nohup no signal says that the terminal has gone, and it is forever readable. */
	while (!stopped && isatty(STDIN_FILENO)) {
		bool has_news = feed_wait(&top.feed, STDIN_FILENO);

		if (has_news)
			page_fill(&top);
		if (take_keys(&top) || has_news)
			draw_screen(&top);
	}

	paint_end();
	while (top.page)
		page_close(&top);
	feed_stop(&top.feed);
}

const struct command top_command = {
	.name = "top",
	.summary = "findings, ports, jobs and GPUs, live",
	.options = TAKES(INTERVAL) | TAKES(ASCII),
	.has_no_json = true,
	.usage = "Usage: rdmascope top [OPTION]...\n"
		 "Show findings, ports, jobs and GPUs live. Press ? for the keys, and q to quit.\n",
	.execute = run_top,
};
