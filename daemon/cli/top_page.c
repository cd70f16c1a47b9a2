// SPDX-License-Identifier: GPL-2.0
/* What each page is made of, and the way from one to another. */
#include <string.h>

#include "cli/top.h"

static const struct {
	const char *title;
	size_t focus;
	const struct listing *listings[PANES_MAX];
} kinds[PAGE_KINDS] = {
	[PAGE_OVERVIEW] = { "",
			    1,
			    { &findings_listing, &ports_listing, &jobs_listing, &gpus_listing } },
	[PAGE_PORT] = { "Port",
			2,
			{ &facts_listing, &findings_listing, &port_jobs_listing,
			  &counters_listing } },
	[PAGE_JOB] = { "Job",
		       3,
		       { &facts_listing, &findings_listing, &gpu_uses_listing, &qps_listing,
			 &mrs_listing } },
	[PAGE_GPU] = { "GPU", 1, { &facts_listing, &gpu_uses_listing } },
	[PAGE_FINDING] = { "Finding",
			   0,
			   { &finding_listing, &finding_ports_listing, &finding_jobs_listing } },
	[PAGE_STATUS] = { "What is not seen", 0, { &status_listing } },
	[PAGE_HELP] = { "Help", 0, { &help_listing } },
};

const char *page_title(const struct page *page)
{
	const char *title = kinds[page->kind].title;

	if (page->kind == PAGE_FINDING)
		return as_text("%s %s", title, text_of(page->about, "cause"));
	return page->subject ? as_text("%s %s", title, page->subject) : title;
}

/* A port's subject is "DEVICE/PORT". */
static void arrive(struct top *top)
{
	const struct page *page = top->page;
	const char *job = page->kind == PAGE_JOB ? page->subject : NULL;
	CLEANUP(freep) char *device = NULL;

	if (page->kind == PAGE_PORT && page->subject)
		device = must(strndup(page->subject, strcspn(page->subject, "/")));
	feed_follow(&top->feed, FEED_DEVICE, device);
	feed_follow(&top->feed, FEED_QPS, job);
	feed_follow(&top->feed, FEED_MRS, job);
	page_fill(top);
}

void page_open(struct top *top, enum page_kind kind, const char *subject)
{
	struct page *page = NEW(struct page);

	*page = (struct page){ top->page, kind, subject ? must(strdup(subject)) : NULL,
			       .focus = kinds[kind].focus };
	for (size_t i = 0; i < PANES_MAX && kinds[kind].listings[i]; i++)
		pane_init(&page->panes[page->pane_count++], kinds[kind].listings[i]);
	top->page = page;
	arrive(top);
}

void page_close(struct top *top)
{
	struct page *page = top->page;

	top->page = page->back;
	for (size_t i = 0; i < page->pane_count; i++)
		pane_free(&page->panes[i]);
	json_object_put(page->about);
	free(page->subject);
	free(page);
	if (top->page)
		arrive(top);
}

void page_focus_next(struct page *page, int step)
{
	for (size_t i = 0; i < page->pane_count; i++) {
		const struct pane *pane;

		page->focus = (page->focus + page->pane_count + step) % page->pane_count;
		pane = &page->panes[page->focus];

		/* There is nothing to do in a text that shows whole. */
		if (pane_is_shown(pane) &&
		    (pane->listing != &facts_listing || pane->count > (size_t)pane->height))
			return;
	}
}

void page_fill(struct top *top)
{
	struct page *page = top->page;
	json_object *about = find_subject(top, page);

	page->gone = page->subject && !about;
	if (about) {
		json_object_get(about);
		json_object_put(page->about);
		page->about = about;
	}

	for (size_t i = 0; i < page->pane_count; i++)
		pane_fill(top, &page->panes[i]);
	if (!page->zoomed && !pane_is_shown(&page->panes[page->focus]))
		page_focus_next(page, 1);
}
