// SPDX-License-Identifier: GPL-2.0
#include "cli/doctor.h"

#include <errno.h>
#include <glob.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "export/json.h"

#define MARGIN 16
#define WIDTH 80

static const char *const states[] = { "ok", "note", "warn", "fail" };

static json_object *text_from(const char *template, va_list arguments)
{
	char text[1024];

	vsnprintf(text, sizeof(text), template, arguments);
	return json_text(text);
}

void add_check(struct doctor *doctor, enum check_state state, const char *topic,
	       const char *template, ...)
{
	json_object *check = must(json_object_new_object());
	va_list arguments;

	json_put_text(check, "topic", topic);
	json_put_text(check, "state", states[state]);
	va_start(arguments, template);
	json_put(check, "text", text_from(template, arguments));
	va_end(arguments);
	json_put_array(check, "fix");

	json_object_array_add(doctor->checks, check);
	doctor->worst = MAX(doctor->worst, state);
}

void add_fix(struct doctor *doctor, const char *template, ...)
{
	json_object *check =
		json_object_array_get_idx(doctor->checks, length_of(doctor->checks) - 1);
	va_list arguments;

	va_start(arguments, template);
	json_object_array_add(field(check, "fix"), text_from(template, arguments));
	va_end(arguments);
}

const char *host_line(const struct doctor *doctor, const char *path)
{
	CLEANUP(freep) char *whole = format("%s%s", doctor->root, path);
	CLEANUP(fclosep) FILE *file = fopen(whole, "re");
	char line[256];

	if (!file || !fgets(line, sizeof(line), file))
		return "";
	return as_text("%.*s", (int)strcspn(line, "\n"), line);
}

size_t host_count(const struct doctor *doctor, const char *pattern)
{
	CLEANUP(freep) char *whole = format("%s%s", doctor->root, pattern);
	size_t count;
	glob_t paths;

	glob(whole, GLOB_NOSORT, NULL, &paths);
	count = paths.gl_pathc;
	globfree(&paths);
	return count;
}

static void print_checks(const struct doctor *doctor)
{
	static const char *const labels[] = { "ok", "note", "WARN", "FAIL" };
	json_object *check, *fix;
	size_t faults = 0;

	for_each_row(check, doctor->checks) {
		enum check_state state = CHECK_OK;

		while (state < CHECK_FAIL && strcmp(text_of(check, "state"), states[state]) != 0)
			state++;
		faults += state >= CHECK_WARN;
		print_in_margin(as_text("%-5s %s", labels[state], text_of(check, "topic")), MARGIN,
				WIDTH, text_of(check, "text"));

		/* A command is never wrapped, so that it can be pasted. */
		for_each_row(fix, field(check, "fix"))
			printf("%*s$ %s\n", MARGIN, "", json_object_get_string(fix));
	}
	if (faults)
		printf("\n%zu thing%s to mend.\n", faults, faults == 1 ? "" : "s");
	else
		puts("\nNothing to mend. For RDMA's own health, ask 'rdmascope why'.");
}

static void print_json(const struct doctor *doctor)
{
	json_object *report = must(json_object_new_object());
	struct printbuf *text = must(printbuf_new());

	json_put_text(report, "state",
		      states[doctor->worst == CHECK_NOTE ? CHECK_OK : doctor->worst]);
	json_put(report, "checks", json_object_get(doctor->checks));
	json_print(text, report);
	puts(text->buf);
	printbuf_free(text);
}

static void run_doctor(const struct invocation *invocation)
{
	static struct doctor doctor;
	struct stat status = {};

	if (invocation->operand)
		die(EXIT_USAGE, "unexpected argument '%s'; try --help", invocation->operand);
	doctor.root = invocation->options[OPTION_ROOT] ?: "";
	if (*doctor.root && stat(doctor.root, &status) < 0)
		die(EXIT_USAGE, "--root: cannot read '%s': %s", doctor.root, strerror(errno));
	if (*doctor.root && !S_ISDIR(status.st_mode))
		die(EXIT_USAGE, "--root: '%s' is not a directory", doctor.root);

	doctor.socket = invocation->socket;
	doctor.checks = must(json_object_new_array());
	doctor.status = fetch_view(doctor.socket, "status", DOCTOR_PATIENCE_S, &doctor.failure);

	check_daemon(&doctor);
	check_module(&doctor);
	check_devices(&doctor);
	if (doctor.status) {
		check_access(&doctor);
		check_views(&doctor);
	}

	(invocation->json ? print_json : print_checks)(&doctor);
	if (doctor.worst >= CHECK_WARN)
		exit(EXIT_FAILURE);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "what this node can and cannot show, why, and the command that fixes it",
	.options = TAKES(ROOT),
	.usage = "Usage: rdmascope doctor [OPTION]...\n"
		 "Say what this node can and cannot show, why, and the command that fixes it.\n"
		 "It changes nothing. The exit status is 1 if there is something to mend.\n",
	.execute = run_doctor,
};
