// SPDX-License-Identifier: GPL-2.0
/* One HTML page about an incident, for a ticket. */
#include "cli/report.h"

#include <string.h>
#include <unistd.h>

#include "cli/growth.h"
#include "cli/html.h"
#include "cli/output.h"
#include "cli/request.h"
#include "cli/verdict.h"

static char *default_name(json_object *answers)
{
	CLEANUP(freep) char *host = must(strndup(host_name(), strcspn(host_name(), "./")));

	return format("rdmascope-%s-%s.html", host,
		      as_time("%Y%m%d-%H%M%S", time_of(field(answers, "why"), "since")));
}

static void run_report(const struct invocation *invocation)
{
	OWNED json_object *answers = gather_report(invocation);
	json_object *why = field(answers, "why");
	bool needs_name = !invocation->operand && !invocation->json && isatty(STDOUT_FILENO);
	CLEANUP(freep) char *name = needs_name ? default_name(answers) : NULL;
	struct output output = output_to(invocation, name ?: invocation->operand);
	CLEANUP(freep) char *text = NULL, *path = NULL;
	size_t size;

	if (invocation->json) {
		text = format("%s\n", json_as_it_came(answers));
		size = strlen(text);
	} else {
		take_evidence_midway(invocation, field(why, "findings"), time_of(why, "until"));
		html_begin();
		write_page(answers);
		text = html_end(&size);
	}
	output_put(&output, text, size);
	output_close(&output);

	if (!output.path)
		return;
	path = printable(output.path, false);
	fprintf(stderr, "Wrote %s: %s, %s,\n%s.\n", path, text_of(why, "status"),
		as_count(length_of(field(why, "findings")), "finding"),
		as_stretch(time_of(why, "since"), time_of(why, "until")));
}

const struct command report_command = {
	.name = "report",
	.summary = "one HTML page about an incident, for a ticket",
	.options = TAKES_PERIOD | TAKES(FORCE),
	.usage =
		"Usage: rdmascope report [OPTION]... [FILE]\n"
		"Write the findings and plots of the latest incident, or of the one at --at, as one\n"
		"HTML page. Without FILE it goes to the standard output, or if that is a terminal,\n"
		"to rdmascope-HOST-TIME.html.\n",
	.execute = run_report,
};
