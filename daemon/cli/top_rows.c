// SPDX-License-Identifier: GPL-2.0
/* Which rows of the answers each pane has, on the page that it is on. */
#include <string.h>

#include "cli/top.h"
#include "cli/verdict.h"

static json_object *list_of(const struct top *top, enum feed_view view, const char *key)
{
	return field(feed_answer(&top->feed, view), key);
}

/* A daemon that has restarted gives out the same ids again. */
static char *key_of_finding(json_object *finding)
{
	return format("%s %s %s", text_of(finding, "id"), text_of(finding, "cause"),
		      text_of(finding, "device"));
}

static json_object *find(json_object *rows, char *(*key_of)(json_object *row), const char *wanted)
{
	json_object *row, *found = NULL;

	for_each_row(row, rows) {
		CLEANUP(freep) char *key = key_of(row);

		found = strcmp(key, wanted) ? find(field(row, "consequences"), key_of, wanted) :
					      row;
		if (found)
			break;
	}
	return found;
}

json_object *find_subject(const struct top *top, const struct page *page)
{
	switch (page->kind) {
	case PAGE_PORT:
		return find(list_of(top, FEED_PORTS, "ports"), subject_of, page->subject);
	case PAGE_JOB:
		return find(list_of(top, FEED_JOBS, "jobs"), subject_of, page->subject);
	case PAGE_GPU:
		return find(list_of(top, FEED_GPUS, "gpus"), subject_of, page->subject);
	case PAGE_FINDING:
		return find(list_of(top, FEED_WHY, "findings"), key_of_finding, page->subject);
	default:
		return NULL;
	}
}

json_object *whole_port(const struct top *top)
{
	return find(list_of(top, FEED_DEVICE, "ports"), subject_of, top->page->subject);
}

bool has_name(json_object *names, const char *name)
{
	json_object *entry;

	for_each_row(entry, names)
		if (!strcmp(json_object_get_string(entry), name))
			return true;
	return false;
}

static bool names_job(json_object *finding, const char *job)
{
	return has_name(field(finding, "suspects"), job) ||
	       has_name(field(finding, "victims"), job);
}

static void add_findings(struct top *top, struct pane *pane, json_object *findings,
			 json_object *cause)
{
	const struct page *page = top->page;
	json_object *finding;

	for_each_row(finding, findings) {
		if (page->kind == PAGE_PORT ? is_about(finding, page->about) :
					      !page->subject || names_job(finding, page->subject)) {
			struct row *row = pane_add(top, pane, finding, key_of_finding(finding));

			row->opens = PAGE_FINDING;
			row->parent = cause;
		}
		add_findings(top, pane, field(finding, "consequences"), finding);
	}
}

void collect_findings(struct top *top, struct pane *pane)
{
	add_findings(top, pane, list_of(top, FEED_WHY, "findings"), NULL);
}

/* A representor only repeats its VF. */
void collect_ports(struct top *top, struct pane *pane)
{
	json_object *finding = top->page->about, *port;

	for_each_row(port, list_of(top, FEED_PORTS, "ports"))
		if (strcmp(text_of(port, "role"), "representor") != 0 &&
		    (!finding || is_about(finding, port)))
			pane_add(top, pane, port, subject_of(port))->opens = PAGE_PORT;
}

void collect_jobs(struct top *top, struct pane *pane)
{
	json_object *finding = top->page->about, *job;

	for_each_row(job, list_of(top, FEED_JOBS, "jobs"))
		if (!finding || names_job(finding, text_of(job, "job")))
			pane_add(top, pane, job, subject_of(job))->opens = PAGE_JOB;
	pane->truncated = flag_of(feed_answer(&top->feed, FEED_JOBS), "truncated");
}

void collect_gpus(struct top *top, struct pane *pane)
{
	json_object *gpu;

	for_each_row(gpu, list_of(top, FEED_GPUS, "gpus"))
		pane_add(top, pane, gpu, subject_of(gpu))->opens = PAGE_GPU;
}

/* Only one port of a device has them. */
void collect_port_jobs(struct top *top, struct pane *pane)
{
	json_object *port, *job;

	for_each_row(port, list_of(top, FEED_DEVICE, "ports")) {
		for_each_row(job, field(port, "jobs")) {
			struct row *row = pane_add(top, pane, job, subject_of(job));

			row->opens = strcmp(row->key, "finished") ? PAGE_JOB : PAGE_NONE;
		}
	}
}

void collect_counters(struct top *top, struct pane *pane)
{
	static const char *const kinds[] = { "counters", "gauges" };
	json_object *port = whole_port(top);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!json_object_is_type(field(port, kinds[i]), json_type_object))
			continue;
		json_object_object_foreach(field(port, kinds[i]), name, counter)
			pane_add(top, pane, counter, must(strdup(name)))->parent = port;
	}
}

/* From a job's page a use leads to its GPU, and from a GPU's to its job. */
void collect_gpu_uses(struct top *top, struct pane *pane)
{
	bool of_job = top->page->kind == PAGE_JOB;
	json_object *gpu, *use;

	for_each_row(gpu, list_of(top, FEED_GPUS, "gpus")) {
		const char *address = field(gpu, "gpu") ? text_of(gpu, "gpu") : UNIDENTIFIED_GPU;

		for_each_row(use, field(gpu, "jobs")) {
			const char *job = text_of(use, "job");
			struct row *row;

			if (strcmp(of_job ? job : address, top->page->subject) != 0)
				continue;
			row = pane_add(top, pane, use,
				       format("%s %s %s %s", address, job, text_of(use, "device"),
					      text_of(use, "staging")));
			row->opens = of_job ? PAGE_GPU : PAGE_JOB;
			row->subject = of_job ? address : job;
		}
	}
}

static void add_resources(struct top *top, struct pane *pane, enum feed_view view, const char *list,
			  const char *number)
{
	json_object *resource;

	for_each_row(resource, list_of(top, view, list))
		pane_add(top, pane, resource,
			 format("%s %s", text_of(resource, "device"), text_of(resource, number)));
	pane->truncated = flag_of(feed_answer(&top->feed, view), "truncated");
}

void collect_qps(struct top *top, struct pane *pane)
{
	add_resources(top, pane, FEED_QPS, "qps", "qpn");
}

void collect_mrs(struct top *top, struct pane *pane)
{
	add_resources(top, pane, FEED_MRS, "mrs", "mrn");
}
