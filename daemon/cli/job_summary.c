// SPDX-License-Identifier: GPL-2.0
/* One job from its start to its end, for its owner to read in a mail. */
#include <string.h>

#include "cli/growth.h"
#include "cli/verdict.h"
#include "cli/when.h"

/* The last pair has no name. It may have a meaning for all others. */
static const char *meaning_of(const char *name, const char *const meanings[][2])
{
	while ((*meanings)[0] && strcmp(name, (*meanings)[0]) != 0)
		meanings++;
	return (*meanings)[1] ?: name;
}

static size_t count_as(json_object *findings, const char *side)
{
	json_object *finding;
	size_t count = 0;

	for_each_row(finding, findings)
		count += !strcmp(text_of(finding, "as"), side) ||
			 !strcmp(text_of(finding, "as"), "both");
	return count;
}

static const char *as_outcome(json_object *findings)
{
	size_t victim = count_as(findings, "victim"), suspect = count_as(findings, "suspect");

	if (victim && suspect)
		return as_text("a victim in %s and a suspect in %zu", as_count(victim, "finding"),
			       suspect);
	if (victim || suspect)
		return as_text("a %s in %s", victim ? "victim" : "suspect",
			       as_count(victim + suspect, "finding"));
	return "no finding names it";
}

static const char *as_quality(json_object *counter)
{
	static const char *const remarks[][2] = {
		{ "partial", " (some went unseen)" },
		{ "saturated", " (some went unseen)" },
		{ "estimated", " (estimated)" },
		{ "stale", " (stale)" },
		{ NULL, "" },
	};

	return meaning_of(text_of(counter, "quality"), remarks);
}

static void print_flow(const char *label, json_object *job, const char *name, const char *unit)
{
	json_object *counter = counter_of(job, name);

	if (!number_of(counter, "total"))
		print_indented(label, as_text("nothing%s", as_quality(counter)));
	else
		print_indented(label, as_text("%s%s; mean %s, peak %s%s", counter_total(job, name),
					      unit, counter_rate(job, name),
					      counter_peak(job, name), as_quality(counter)));
}

static void print_traffic(json_object *job)
{
	static const char *const ways[][3] = { { "sent", "tx_bytes", "tx_packets" },
					       { "received", "rx_bytes", "rx_packets" } };
	static const char *const operations[][3] = {
		{ "atomics", "tx_atomics", " issued" },
		{ "atomics", "rx_atomics", " received" },
		{ "repeated", "tx_retransmits", " packets" },
	};
	static const char *const sources[][2] = {
		{ "packets", "its packets, which were counted one by one" },
		{ "bound_counters", "the adapter's counters for its queue pairs" },
		{ "sole_user", "the port's counters, while it was the only user" },
		{ "psn", "its queue pairs' sequence numbers, as an estimate" },
		{ "remainder", "what the ports carried beyond all known jobs" },
		{},
	};
	json_object *source;

	if (!field(job, "source"))
		print_indented("traffic",
			       "unknown: it could not be told from other users' traffic");
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		if (counter_of(job, ways[i][1]))
			print_flow(ways[i][0], job, ways[i][1], "");
		else if (counter_of(job, ways[i][2]))
			print_flow(ways[i][0], job, ways[i][2], " packets");
	}
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (number_of(counter_of(job, operations[i][1]), "total"))
			print_flow(operations[i][0], job, operations[i][1], operations[i][2]);
	for_each_row(source, field(job, "sources"))
		print_indented(source_index ? "" : "known by",
			       meaning_of(json_object_get_string(source), sources));
}

static void print_failures(json_object *registrations)
{
	json_object *last = field(registrations, "last_failure");
	const char *count = as_count(number_of(registrations, "failed"), "registration");

	if (!field(registrations, "failed"))
		print_indented("not seen",
			       "failed registrations, which only the kernel module shows");
	else if (last)
		print_indented("failed",
			       as_text("%s, the last at %s with %s", count,
				       as_time("%T", time_of(last, "time")), as_error(last)));
	else if (number_of(registrations, "failed"))
		print_indented("failed", count);
	if (field(last, "explanation"))
		print_indented("", text_of(last, "explanation"));
}

static void print_memory(json_object *registrations)
{
	json_object *gpu_bytes = field(registrations, "peak_gpu_bytes");

	print_indented("memory",
		       as_text("at most %s in %s%s",
			       as_bytes(field(registrations, "peak_live_bytes")),
			       as_count(number_of(registrations, "peak_live"), "region"),
			       json_object_get_uint64(gpu_bytes) ?
				       as_text(", %s of it on GPUs", as_bytes(gpu_bytes)) :
				       ""));
	print_indented("",
		       as_text("%s in all%s%s",
			       as_count(number_of(registrations, "total"), "registration"),
			       json_object_get_double(field(registrations, "peak")) > 0 ?
				       as_text(", peak %s", as_rate(field(registrations, "peak"))) :
				       "",
			       as_quality(registrations)));
}

static void print_resources(json_object *job)
{
	static const char *const uses[][2] = {
		{ "direct", "in use" },
		{ "staging", "not in use: GPU data went through host memory" },
		{ "mixed", "in use, but some GPU data went through host memory" },
		{},
	};
	json_object *registrations = field(job, "registrations");
	uint64_t peers = number_of(job, "peer_count");

	print_indented("QPs", as_text("at most %s%s", text_of(job, "peak_qps"),
				      peers ? as_text(", to %s", as_count(peers, "peer")) : ""));
	if (!number_of(registrations, "total") && !number_of(registrations, "peak_live"))
		print_indented("memory", "none registered");
	else
		print_memory(registrations);
	if (field(job, "gpudirect"))
		print_indented("GPUDirect", meaning_of(text_of(job, "gpudirect"), uses));
	print_failures(registrations);
}

static void print_every_counter(json_object *job)
{
	struct libscols_table *table = TABLE("COUNTER", ">TOTAL", ">MEAN", ">PEAK", "QUALITY");

	json_object_object_foreach(members_of(job, "counters"), name, counter)
		ROW(table, name, counter_total(job, name), counter_rate(job, name),
		    counter_peak(job, name), text_of(counter, "quality"));
	table_print_apart(table);
}

void print_job_summary(json_object *job, bool with_counters)
{
	json_object *findings = field(job, "findings");
	int64_t start_us = time_of(job, "start"), end_us = time_of(job, "end");
	CLEANUP(freep) char *host = printable(host_name(), false);

	/* One line however long, so that it can be a mail's subject. */
	printf("%s%s on %s: %s; %s\n", text_of(job, "job"),
	       field(job, "uid") ? as_text(" of %s", as_user(field(job, "uid"))) : "", host,
	       end_us ? "finished" : "running", as_outcome(findings));
	if (field(job, "pod_name"))
		print_indented("pod", as_pod(job));
	print_indented(
		"started",
		as_text("%s%s", as_moment(start_us),
			end_us ? "" : as_text(", %s ago", as_length(present_us() - start_us))));
	if (end_us)
		print_indented("ended", as_text("%s, after %s", as_moment(end_us),
						as_length(end_us - start_us)));
	print_traffic(job);
	print_resources(job);
	if (with_counters)
		print_every_counter(job);

	if (length_of(findings))
		putchar('\n');
	print_findings(findings, end_us ?: present_us());
}
