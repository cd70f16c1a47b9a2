// SPDX-License-Identifier: GPL-2.0
/* The cluster's verdict on one screen. */
#include <string.h>

#include "cli/fields.h"
#include "cli/fleet.h"
#include "cli/verdict.h"

#define COLUMNS 80
#define HEADING_MARGIN 10
#define NAMES_SHOWN 6
#define ROOTS_SHOWN 10

static void print_heading(const char *word, const char *text)
{
	print_in_margin(as_capitals(word), HEADING_MARGIN, COLUMNS, text);
}

static const char *as_name(json_object *name)
{
	return json_object_get_string(name);
}

static const char *as_node(json_object *row)
{
	return text_of(row, "node");
}

static const char *as_site(json_object *row)
{
	if (!field(row, "device"))
		return as_node(row);
	return as_text("%s %s%s", as_node(row), as_place(row),
		       flag_of(row, "drain") ? " (drain it)" : "");
}

/* Scrapes are seconds apart. */
static const char *as_whole_second(json_object *time)
{
	const char *text = as_local_time(time);

	return as_text("%.*s", (int)strcspn(text, "."), text);
}

static const char *as_unseen(json_object *row)
{
	if (!flag_of(row, "scraped"))
		return as_text("%s (the address of no scraped node)", as_node(row));
	if (!field(row, "last_seen"))
		return as_node(row);
	return as_text("%s (last seen %s)", as_node(row), as_whole_second(field(row, "last_seen")));
}

/* The first few of the distinct names, and the number of the rest. */
static void print_some(const char *label, json_object *rows, const char *(*name_of)(json_object *))
{
	json_object *seen = must(json_object_new_object()), *row;
	CLEANUP(freep) char *text = NULL;
	size_t size, count = 0;
	FILE *out = must(open_memstream(&text, &size));

	for_each_row(row, rows) {
		const char *name = name_of(row);

		if (json_object_object_get_ex(seen, name, NULL))
			continue;
		json_object_object_add(seen, name, NULL);
		if (count++ < NAMES_SHOWN)
			fprintf(out, "%s%s", count > 1 ? ", " : "", name);
	}
	if (count > NAMES_SHOWN)
		fprintf(out, " and %zu more", count - NAMES_SHOWN);
	fclose(out);
	json_object_put(seen);
	print_indented(label, text);
}

static void print_symptoms(json_object *victims)
{
	const char *label = "they see";

	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		json_object *victim;
		size_t count = 0;

		for_each_row(victim, victims)
			count += !strcmp(text_of(victim, "cause"), cause_name(cause));
		if (!count)
			continue;
		print_indented(label, as_text("%s, on %zu port%s", cause_name(cause), count,
					      count > 1 ? "s" : ""));
		label = "";
	}
}

static void print_root(json_object *root)
{
	print_heading(text_of(root, "severity"),
		      as_text("since %s (%s): %s", as_whole_second(field(root, "since")),
			      as_age(root), text_of(root, "summary")));
	print_indented("cause",
		       as_text("%s, %s confidence%s", text_of(root, "cause"),
			       text_of(root, "confidence"),
			       length_of(field(root, "nodes")) ? "" : "; no node is blamed"));
	print_some("root", field(root, "nodes"), as_site);
	print_some("job", field(root, "jobs"), as_name);
	print_some("near", field(root, "near"), as_site);
	print_some("suffer", field(root, "victims"), as_node);
	print_symptoms(field(root, "victims"));
	print_some("victims", field(root, "victim_jobs"), as_name);
	print_some("or else", field(root, "or_else"), as_site);
	print_some("unseen", field(root, "unseen"), as_unseen);
	print_indented("next", text_of(root, "advice"));
	putchar('\n');
}

void print_fleet(json_object *verdict)
{
	json_object *roots = field(verdict, "roots"), *nodes = field(verdict, "nodes"), *root;

	for_each_row(root, roots)
		if (root_index < ROOTS_SHOWN)
			print_root(root);
	if (length_of(roots) > ROOTS_SHOWN)
		printf("There are %zu more roots, which --json lists.\n\n",
		       length_of(roots) - ROOTS_SHOWN);
	if (!length_of(roots))
		print_heading(text_of(verdict, "status"),
			      verdict_status(verdict) == HEALTH_HEALTHY ?
				      "no node has found a fault" :
			      verdict_status(verdict) == HEALTH_UNKNOWN ?
				      "no node has found a fault, but one might not show" :
				      "a node has a finding that this release cannot place");

	print_indented("nodes",
		       as_text("%s healthy, %s degraded, %s critical, %s blind, %s missing",
			       text_of(nodes, "healthy"), text_of(nodes, "degraded"),
			       text_of(nodes, "critical"), text_of(nodes, "unknown"),
			       text_of(nodes, "missing")));
	print_some("missing", field(verdict, "missing"), as_node);
	print_some("blind", field(verdict, "blind"), as_name);
	if (field(verdict, "warning"))
		print_indented("warning", text_of(verdict, "warning"));
}
