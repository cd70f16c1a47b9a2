// SPDX-License-Identifier: GPL-2.0
/* Logs to the journal when that is where stderr leads, and to stderr otherwise. */
#include "log.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

static bool use_journal;

void log_init(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	CLEANUP(freep) char *identity = NULL;
	struct stat status;

	/* The variable is inherited, so it counts only if it describes our own stderr. */
	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return;
	identity = format("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	use_journal = !strcmp(stream, identity);
}

static void send_to_journal(int priority, const struct log_fields *fields, const char *message)
{
	const char level[] = { (char)('0' + priority), '\0' };
	const char *const pairs[][2] = {
		{ "MESSAGE", message },
		{ "PRIORITY", level },
		{ "RDMASCOPE_EVENT", fields->event },
		{ "RDMASCOPE_DEVICE", fields->device },
		{ "RDMASCOPE_JOB", fields->job },
		{ "RDMASCOPE_PORT", fields->port },
		{ "RDMASCOPE_FINDING", fields->finding },
		{ "RDMASCOPE_CAUSE", fields->cause },
		{ "RDMASCOPE_SEVERITY", fields->severity },
		{ "RDMASCOPE_ROLE", fields->role },
		{ "RDMASCOPE_DRAIN", fields->drain },
		{ "RDMASCOPE_VICTIMS", fields->victims },
		{ "RDMASCOPE_SUSPECTS", fields->suspects },
	};
	struct iovec entries[ARRAY_SIZE(pairs)];
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		CLEANUP(freep) char *value = pairs[i][1] ? printable(pairs[i][1], false) : NULL;
		char *entry = value ? format("%s=%s", pairs[i][0], value) : NULL;

		if (entry)
			entries[count++] = (struct iovec){ entry, strlen(entry) };
	}
	sd_journal_sendv(entries, count);
	while (count--)
		free(entries[count].iov_base);
}

void log_with(int priority, const struct log_fields *fields, const char *template, ...)
{
	CLEANUP(freep) char *line = NULL;
	char message[1024];
	va_list arguments;

	va_start(arguments, template);
	vsnprintf(message, sizeof(message), template, arguments);
	va_end(arguments);
	line = printable(message, false);

	if (use_journal)
		send_to_journal(priority, fields ?: &(struct log_fields){}, line);
	else
		fprintf(stderr, "rdmascoped: %s\n", line);
}
