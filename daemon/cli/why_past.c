// SPDX-License-Identifier: GPL-2.0
/* `why` for a moment or a stretch of the past. */
#include <string.h>

#include "cli/request.h"
#include "cli/verdict.h"

#define FINDINGS_REVISITED 8
#define REPEATS_NAMED 5
#define NEIGHBOURS_NAMED 2 /* on each side */

static bool is_repeat(json_object *finding, json_object *other)
{
	static const char *const keys[] = { "cause", "device", "port", "suspects" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!json_object_equal(field(finding, keys[i]), field(other, keys[i])))
			return false;
	return true;
}

bool is_worse(json_object *finding, json_object *other, int64_t until_us)
{
	int order = COMPARE(is_critical(finding), is_critical(other));

	return (order ?:
			COMPARE(end_of(finding, until_us) - time_of(finding, "since"),
				end_of(other, until_us) - time_of(other, "since"))) > 0;
}

json_object *group_findings(json_object *findings, int64_t until_us)
{
	json_object *groups = must(json_object_new_array()), *finding;

	for_each_row(finding, findings) {
		size_t i = 0;
		json_object *group;

		while ((group = json_object_array_get_idx(groups, i++)) &&
		       !is_repeat(finding, field(group, "worst")))
			;
		if (!group) {
			group = must(json_object_new_object());
			json_object_object_add(group, "all", must(json_object_new_array()));
			json_object_array_add(groups, group);
		}
		json_object_array_add(field(group, "all"), json_object_get(finding));
		if (!field(group, "worst") || is_worse(finding, field(group, "worst"), until_us))
			json_object_object_add(group, "worst", json_object_get(finding));
	}
	return groups;
}

void print_repeats(json_object *group, int64_t beside_us, detail_printer *print)
{
	json_object *all = field(group, "all"), *finding;
	size_t left = length_of(all) - 1;
	const char *label = "also";

	if (left > REPEATS_NAMED) {
		finding = json_object_array_get_idx(all, 0);
		print(label, as_text("%zu more times from %s on; the last of them:", left,
				     as_clock(time_of(finding, "since"), beside_us)));
		label = "";
	}
	for_each_row(finding, all) {
		if (finding == field(group, "worst") || left-- > REPEATS_NAMED)
			continue;
		print(label, as_episode(finding, beside_us));
		label = "";
	}
}

void print_findings(json_object *findings, int64_t until_us)
{
	OWNED json_object *groups = group_findings(findings, until_us);
	json_object *group;

	for_each_row(group, groups) {
		json_object *worst = field(group, "worst");

		if (group_index)
			putchar('\n');
		print_headline(worst, as_episode(worst, until_us));
		print_details(worst, print_indented);
		print_repeats(group, until_us, print_indented);
	}
}

static bool overlap(json_object *finding, json_object *other)
{
	return time_of(finding, "since") <= end_of(other, INT64_MAX) &&
	       time_of(other, "since") <= end_of(finding, INT64_MAX);
}

json_object *finding_among(json_object *findings, json_object *wanted, bool or_folded)
{
	json_object *finding, *found = NULL;

	for_each_row(finding, findings) {
		/* Each run of the daemon numbers its findings anew. */
		if (number_of(finding, "id") == number_of(wanted, "id") && overlap(finding, wanted))
			return finding;
		if (or_folded)
			found = found ?:
					finding_among(field(finding, "consequences"), wanted,
						      false);
	}
	return found;
}

void take_evidence_midway(const struct invocation *invocation, json_object *findings,
			  int64_t until_us)
{
	OWNED json_object *groups = group_findings(findings, until_us);

	for (size_t i = 0; i < MIN(length_of(groups), FINDINGS_REVISITED); i++) {
		json_object *worst = field(json_object_array_get_idx(groups, i), "worst"), *then;
		int64_t at_us = (time_of(worst, "since") + end_of(worst, until_us)) / 2;
		OWNED json_object *why = NULL;

		if (!field(worst, "until") || time_of(worst, "until") > until_us)
			continue;
		why = ASK(invocation, "why", { at_us });
		then = finding_among(field(why, "findings"), worst, true);
		if (!length_of(field(then, "evidence")) ||
		    strcmp(text_of(then, "summary"), text_of(worst, "summary")) != 0)
			continue;
		json_object_array_add(field(then, "evidence"),
				      must(json_object_new_string(
					      as_text("(as of %s)", as_clock(at_us, until_us)))));
		json_object_object_add(worst, "evidence", json_object_get(field(then, "evidence")));
	}
}

/* Whoever asks about 02:14 wants to hear of what began at 02:14:20. */
static void print_neighbours(json_object *nearby, json_object *shown, int64_t at_us)
{
	size_t earlier = 0, later = 0;
	json_object *finding;
	const char *label = "nearby";

	for_each_row(finding, nearby)
		earlier +=
			time_of(finding, "since") <= at_us && !finding_among(shown, finding, true);
	for_each_row(finding, nearby) {
		bool is_earlier = time_of(finding, "since") <= at_us;

		if ((is_earlier && finding_among(shown, finding, true)) ||
		    (is_earlier ? earlier-- : ++later) > NEIGHBOURS_NAMED)
			continue;
		if (*label && length_of(shown))
			putchar('\n');
		print_indented(label, as_text("%s on %s %s", text_of(finding, "cause"),
					      as_place(finding), as_episode(finding, at_us)));
		label = "";
	}
}

static void print_moment(const struct invocation *invocation, json_object *why, int64_t at_us)
{
	OWNED json_object *around = ASK(invocation, "why", period_around(at_us, NEARBY_US));
	json_object *findings = field(why, "findings"), *nearby = field(around, "findings");
	json_object *finding;

	print_at(at_us);
	for_each_row(finding, findings) {
		json_object *whole = finding_among(nearby, finding, true);

		if (finding_index)
			putchar('\n');
		print_headline(finding,
			       as_text("since %s (%s)", as_clock(time_of(finding, "since"), at_us),
				       as_age(finding)));
		print_details(finding, print_indented);
		if (field(whole, "until"))
			print_indented("later",
				       as_text("%s at %s",
					       was_cut_off(whole) ?
						       "it was still open when history broke off" :
						       "it ended",
					       as_clock(time_of(whole, "until"), at_us)));
		else if (flag_of(whole, "ongoing"))
			print_indented("later", "it is still open now");
	}
	print_verdict_end(why);
	print_neighbours(nearby, findings, at_us);
}

void print_past_why(const struct invocation *invocation, json_object *why)
{
	int64_t at_us = period_of(invocation).at_us;

	if (at_us) {
		print_moment(invocation, why, at_us);
		return;
	}

	take_evidence_midway(invocation, field(why, "findings"), time_of(why, "until"));
	print_period(why);
	print_findings(field(why, "findings"), time_of(why, "until"));
	print_verdict_end(why);
	if (flag_of(why, "truncated"))
		printf("\nOnly %zu of the findings were read; ask for a shorter time.\n",
		       length_of(field(why, "findings")));
}
