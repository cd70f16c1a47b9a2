// SPDX-License-Identifier: GPL-2.0
/* Runs a recording through the daemon's own model, rules and views. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/request.h"
#include "cli/verdict.h"
#include "config.h"
#include "export/view.h"
#include "history/read.h"
#include "source/gpus.h"

/* What the views want of the daemon around them. A recording has no settings and no GPU to ask. */
struct config config = { .probe_enabled = true, .state_dir = DEFAULT_STATE_DIR };

void gpus_refresh(void)
{
}

struct replay {
	struct reader reader;
	struct model model;
	const struct invocation *invocation;
	uint64_t changes;
	json_object *findings; /* as of the last change */
	struct printbuf *timeline;
};

static struct printbuf *answer(struct replay *replay, struct query *query)
{
	struct printbuf *out = must(printbuf_new());

	json_set_clock(replay->reader.input.times.origin_ns, replay->reader.start_ns);
	while (query->view->produce(query, out) == VIEW_MORE)
		;
	query_free(query);
	return out;
}

static json_object *ask_why(struct replay *replay)
{
	struct printbuf *text = answer(replay, query_new(&why_view, &replay->model, ROOT_VIEWER));
	json_object *why = must(json_tokener_parse(text->buf));

	printbuf_free(text);
	return why;
}

static bool has_any_beyond(json_object *findings, json_object *others)
{
	json_object *finding;

	for_each_row(finding, findings)
		if (!finding_among(others, finding, true) ||
		    has_any_beyond(field(finding, "consequences"), others))
			return true;
	return false;
}

static bool has_same_verdict(json_object *finding, json_object *earlier)
{
	static const char *const keys[] = { "role", "severity", "drain", "suspects", "victims" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!json_object_equal(field(finding, keys[i]), field(earlier, keys[i])))
			return false;
	return true;
}

static void print_changes(json_object *findings, json_object *before, double seconds)
{
	json_object *finding;

	for_each_row(finding, before)
		if (!finding_among(findings, finding, true))
			printf("At %.0f s, %s on %s clears.\n\n", seconds,
			       text_of(finding, "cause"), as_place(finding));

	for_each_row(finding, findings) {
		json_object *earlier = finding_among(before, finding, false);

		if (earlier && has_same_verdict(finding, earlier))
			continue;
		printf("At %.0f s, %s on %s %s:\n", seconds, text_of(finding, "cause"),
		       as_place(finding), earlier ? "changes" : "opens");
		print_finding(finding);
		putchar('\n');
	}
	fflush(stdout);
}

static void note_change(struct replay *replay, json_object *why, double seconds)
{
	json_object *findings = field(why, "findings"), *entry = must(json_object_new_object());

	json_put_real(entry, "time_s", seconds);
	json_put_text(entry, "change",
		      has_any_beyond(findings, replay->findings) ? "open" :
		      has_any_beyond(replay->findings, findings) ? "clear" :
								   "update");
	json_put_text(entry, "status", text_of(why, "status"));
	json_put(entry, "findings", json_object_get(findings));
	print_text(replay->timeline, printbuf_length(replay->timeline) ? ",\n" : "\n");
	json_print(replay->timeline, entry);
}

static double elapsed_s(const struct replay *replay)
{
	return (double)(replay->model.now_ns - replay->reader.first_ns) / NS_PER_SEC;
}

static void on_tick(struct reader *reader)
{
	struct replay *replay = container_of(reader, struct replay, reader);
	json_object *why;

	if (replay->invocation->view || replay->changes == replay->model.diagnosis.changes)
		return;

	why = ask_why(replay);
	if (replay->invocation->json)
		note_change(replay, why, elapsed_s(replay));
	else
		print_changes(field(why, "findings"), replay->findings, elapsed_s(replay));

	replay->changes = replay->model.diagnosis.changes;
	json_object_put(replay->findings);
	replay->findings = json_object_get(field(why, "findings"));
	json_object_put(why);
}

static void show_verdict(struct replay *replay)
{
	json_object *why = ask_why(replay);

	if (replay->invocation->json) {
		const char *text = json_as_it_came(why);

		/* The timeline goes in before the closing brace. */
		printf("%.*s,\"timeline\":[%s]}\n", (int)strlen(text) - 1, text,
		       replay->timeline->buf);
	} else {
		printf("At the end, after %.0f s:\n", elapsed_s(replay));
		print_why(why);
	}
	json_object_put(why);
}

static void set_parameter(void *query, const char *name, const char *value)
{
	CLEANUP(freep) char *mistake = query_set(query, name, value);

	if (mistake)
		die(EXIT_USAGE, "%s", mistake);
}

static struct query *query_of(const struct invocation *shown, const struct model *model)
{
	CLEANUP(freep) char *path = format("/v1/%s", shown->command->name);
	struct query *query =
		query_new(view_find(shown->command->text_path ?: path), model, ROOT_VIEWER);

	request_parameters(shown, set_parameter, query);
	query->follow = false;
	return query;
}

static void show_view(const struct invocation *shown, struct printbuf *text)
{
	char *rest = text->buf, *piece;
	bool as_it_is = shown->json || shown->command->text_path;

	if (as_it_is)
		fputs(text->buf, stdout);
	while (!as_it_is && (piece = strsep(&rest, shown->command->is_stream ? "\n" : ""))) {
		json_object *object = json_tokener_parse(piece);

		if (object)
			shown->command->show(shown, object);
		json_object_put(object);
	}
	printbuf_free(text);
}

static void run_replay(const struct invocation *invocation)
{
	static struct replay replay;
	struct reader *reader = &replay.reader;
	const char *path = invocation->operand;
	struct invocation shown = *invocation;
	struct query *query = NULL;
	CLEANUP(fclosep) FILE *file = NULL;

	if (!path)
		die(EXIT_USAGE, "no recording given; try 'rdmascope replay FILE', or - for stdin");
	if (asks_for_the_past(invocation))
		die(EXIT_USAGE, "a recording's views are those at its end, so 'replay' takes no "
				"--at, --since or --until");
	shown.command = invocation->view;
	if (shown.command)
		query = query_of(&shown, &replay.model);
	if (strcmp(path, "-") != 0) {
		file = fopen(path, "re");
		if (!file)
			die(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
	}

	replay.invocation = invocation;
	replay.timeline = must(printbuf_new());
	*reader = (struct reader){ &replay.model, invocation->options[OPTION_PARTIAL], on_tick,
				   .input.file = file ? path : "stdin" };
	if (!recording_read(reader, file ?: stdin))
		fprintf(stderr, "%s: the recording is cut at line %" PRIu64 "\n",
			program_invocation_short_name, reader->input.line);
	if (reader->gaps)
		fprintf(stderr,
			"%s: the recording has %" PRIu64 " gap(s), where it was read too slowly\n",
			program_invocation_short_name, reader->gaps);

	if (query)
		show_view(&shown, answer(&replay, query));
	else
		show_verdict(&replay);
	json_object_put(replay.findings);
	printbuf_free(replay.timeline);
	model_free(&replay.model);
}

const struct command replay_command = {
	.name = "replay",
	.summary = "the verdicts on a recording, with no daemon, root or NIC",
	.options = TAKES(VIEW) | TAKES(PARTIAL),
	.usage =
		"Usage: rdmascope replay [OPTION]... FILE\n"
		"Show each finding of a recording as it opens and clears, and the verdict at its end.\n"
		"A FILE of - is the standard input.\n",
	.execute = run_replay,
};
