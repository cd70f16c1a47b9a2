// SPDX-License-Identifier: GPL-2.0
/* The cells that put one kind of row into words. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/top_cells.h"
#include "cli/verdict.h"

static bool is(json_object *row, const char *key, const char *text)
{
	return !strcmp(text_of(row, key), text);
}

static bool has_remark(const char *note, const char *text)
{
	for (const char *at = note; (at = strstr(at, text)); at++)
		if ((at == note || at[-1] == ' ') && strchr(",", at[strlen(text)]))
			return true;
	return false;
}

/* The first remark sets the tone, so the gravest comes first. */
static void remark(struct cell *note, enum tone tone, const char *text)
{
	if (!*text || has_remark(note->text, text))
		return;
	if (!*note->text)
		note->tone = tone;
	note->text = as_text("%s%s%s", note->text, *note->text ? ", " : "", text);
}

enum tone tone_of_status(const char *status)
{
	if (!strcmp(status, "critical"))
		return TONE_BAD;
	return strcmp(status, "healthy") ? TONE_WARNING : TONE_GOOD;
}

struct cell cell_severity(const struct row *row, const char *unused)
{
	const char *severity = text_of(row->data, "severity");

	if (flag_of(row->data, "drain"))
		return (struct cell){ "DRAIN", .tone = TONE_BAD };
	return (struct cell){ severity, .tone = flag_of(row->data, "ongoing") ?
							tone_of_status(severity) :
							TONE_FAINT };
}

struct cell cell_place(const struct row *row, const char *unused)
{
	return (struct cell){ as_place(row->data) };
}

struct cell cell_cause(const struct row *row, const char *unused)
{
	return (struct cell){ as_text("%s%s", row->parent ? glyph("└ ", "`-") : "",
				      text_of(row->data, "cause")) };
}

struct cell cell_parties(const struct row *row, const char *side)
{
	uint64_t hidden = number_of(row->data, as_text("hidden_%s", side));
	struct cell cell = cell_text(row, as_text("/%s", side));

	if (hidden)
		remark(&cell, TONE_PLAIN, as_text("%" PRIu64 " of others", hidden));
	return cell;
}

/* A link that is not up sorts above the fastest. */
struct cell cell_link(const struct row *row, const char *unused)
{
	double rate = number_at(row->data, "/rate_bps");

	if (is(row->data, "state", "ACTIVE") || is(row->data, "state", "unknown"))
		return (struct cell){ as_brief(rate), rate };
	return (struct cell){ text_of(row->data, "state"), INFINITY, TONE_BAD };
}

static json_object *findings_of(const struct row *row)
{
	return field(feed_answer(&row->top->feed, FEED_WHY), "findings");
}

struct cell cell_port_note(const struct row *row, const char *unused)
{
	json_object *port = row->data, *finding;
	struct cell note = { "" };

	for_each_row(finding, findings_of(row))
		if (is_about(finding, port))
			remark(&note, tone_of_status(text_of(finding, "severity")),
			       text_of(finding, "cause"));
	remark(&note, TONE_WARNING, counter_notes(port));
	if (flag_of(field(port, "pcie"), "downtrained"))
		remark(&note, TONE_WARNING, "downtrained");
	if (field(port, "physical_port"))
		remark(&note, TONE_FAINT, as_text("VF of %s", text_of(port, "physical_port")));
	return note;
}

/* A name can take a round trip to a directory server, so each is looked up once. */
struct cell cell_user(const struct row *row, const char *unused)
{
	static json_object *names;
	const char *uid = text_of(row->data, "uid");

	names = names ?: must(json_object_new_object());
	if (!field(names, uid))
		json_object_object_add(
			names, uid, must(json_object_new_string(as_user(field(row->data, "uid")))));
	return (struct cell){ text_of(names, uid) };
}

struct cell cell_job_note(const struct row *row, const char *unused)
{
	json_object *job = row->data, *finding;
	const char *qualities = counter_notes(job);
	struct cell note = { "" };

	/* The figure itself says so. */
	if (strcmp(qualities, "estimated") != 0)
		remark(&note, TONE_FAINT, qualities);
	qualities = note.text;

	note.text = "";
	for_each_row(finding, findings_of(row))
		if (has_name(field(finding, "suspects"), row->key))
			remark(&note, TONE_BAD, "suspect");
	for_each_row(finding, findings_of(row))
		if (has_name(field(finding, "victims"), row->key))
			remark(&note, TONE_WARNING, "victim");
	if (is(job, "gpudirect", "staging") || is(job, "gpudirect", "mixed"))
		remark(&note, TONE_WARNING, "staging");
	if (field(job, "cgroup") && !flag_of(job, "active"))
		remark(&note, TONE_FAINT, "done");
	remark(&note, TONE_FAINT, qualities);
	return note;
}

struct cell cell_gpu_jobs(const struct row *row, const char *unused)
{
	struct cell jobs = { "" };
	json_object *use;

	for_each_row(use, field(row->data, "jobs"))
		if (number_of(use, "bytes"))
			remark(&jobs, TONE_PLAIN, text_of(use, "job"));
	return jobs;
}

struct cell cell_gpu_note(const struct row *row, const char *unused)
{
	struct cell note = { "" };
	json_object *use;

	if (!strcmp(as_capability(field(row->data, "gpudirect")), "NO"))
		remark(&note, TONE_WARNING, "no GPUDirect");
	for_each_row(use, field(row->data, "jobs")) {
		json_object *path = field(use, "path");

		if (flag_of(use, "staging"))
			remark(&note, TONE_WARNING, "staging");
		else if (length_of(field(path, "warnings")))
			remark(&note, TONE_WARNING, "slow path");
		if (field(path, "nearest") && !flag_of(path, "nearest"))
			remark(&note, TONE_WARNING, "far NIC");
	}
	if (is(field(row->data, "bar1"), "quality", "stale"))
		remark(&note, TONE_FAINT, "stale");
	return note;
}

struct cell cell_use_partner(const struct row *row, const char *unused)
{
	return (struct cell){ row->subject };
}

struct cell cell_use_memory(const struct row *row, const char *pointer)
{
	if (flag_of(row->data, "staging"))
		return (struct cell){ "HOST ONLY", .tone = TONE_WARNING };
	return cell_text(row, pointer);
}

struct cell cell_counter_total(const struct row *row, const char *unused)
{
	if (field(row->data, "value"))
		return cell_number(row, "/value");
	return (struct cell){ counter_total(row->parent, row->key),
			      number_at(row->data, "/total") };
}

struct cell cell_counter_rate(const struct row *row, const char *unused)
{
	double rate = number_at(row->data, "/rate");

	if (field(row->data, "value"))
		return (struct cell){ "", number_at(row->data, "/value") };
	return (struct cell){ counter_rate(row->parent, row->key), rate,
			      rate > 0 ? TONE_PLAIN : TONE_FAINT };
}

struct cell cell_counter_note(const struct row *row, const char *unused)
{
	struct cell note = { "" };

	if (!is(row->data, "quality", "ok"))
		remark(&note, TONE_WARNING, text_of(row->data, "quality"));
	if (field(row->data, "clear"))
		remark(&note, TONE_WARNING, text_of(row->data, "clear"));
	return note;
}

struct cell cell_peer(const struct row *row, const char *unused)
{
	return (struct cell){ as_peer(row->data) };
}

struct cell cell_access(const struct row *row, const char *unused)
{
	return (struct cell){ as_access(row->data) };
}
