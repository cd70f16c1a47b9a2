// SPDX-License-Identifier: GPL-2.0
/*
 * The findings' part of /metrics. An id would make new series for ever, so findings
 * of one cause, place and role are one row, which the first of them describes.
 */
#include <string.h>

#include "export/metrics.h"

struct finding_row {
	const struct incident *first;
	struct labels labels;
	uint64_t since_ns;
	const char **jobs[SIDES];
	size_t job_count[SIDES], hidden[SIDES];
	size_t groups[SIDES]; /* the suspects' is the row's own */
};

static bool is_alike(const struct finding *a, const struct finding *b)
{
	return a->cause == b->cause && a->role == b->role && !strcmp(a->device, b->device) &&
	       a->has_port == b->has_port && a->port == b->port;
}

static struct finding_row row_of(struct sheet *sheet, const struct incident *incident)
{
	const struct finding *finding = incident->finding;
	struct finding_row row = { incident, labels_with(NULL, "cause", cause_name(finding->cause)),
				   incident->since_ns };

	if (*finding->device)
		label_add(&row.labels, "device", finding->device);
	if (finding->has_port)
		label_add_number(&row.labels, "port", finding->port);
	label_add(&row.labels, "role", role_name(finding->role));
	row.groups[SIDE_SUSPECTS] = sheet_group(sheet, TIER_FINDINGS);
	row.groups[SIDE_VICTIMS] = sheet_group(sheet, TIER_VICTIMS);
	return row;
}

static void add_parties(struct finding_row *row, enum side side, const struct finding *finding,
			const struct viewer *viewer)
{
	const char *names[PARTIES_MAX];
	size_t hidden, count = parties_visible(&finding->parties[side], viewer, names, &hidden);

	row->hidden[side] += hidden;
	for (size_t i = 0; i < count && row->job_count[side] < PARTIES_MAX; i++) {
		size_t known = 0;

		while (known < row->job_count[side] &&
		       strcmp(row->jobs[side][known], names[i]) != 0)
			known++;
		if (known == row->job_count[side])
			*APPEND(row->jobs[side], row->job_count[side]) = names[i];
	}
}

static const char *cause_above(const struct diagnosis *diagnosis, const struct incident *incident)
{
	for (size_t i = 0; i < diagnosis->open_count; i++)
		if (diagnosis->incidents[i]->id == incident->folded_under)
			return cause_name(diagnosis->incidents[i]->finding->cause);
	return NULL;
}

static void put_verdict(struct metric *metric, const struct finding_row *row)
{
	const struct finding *finding = row->first->finding;
	const char *above = cause_above(&metric->sheet->model->diagnosis, row->first);
	CLEANUP(labels_free)
	struct labels labels =
		labels_with(&row->labels, "severity", severity_name(finding->severity));

	label_add(&labels, "confidence", confidence_name(finding->confidence));
	label_add(&labels, "node_fault", finding->node_fault ? "true" : "false");
	label_add(&labels, "drain", finding->drain ? "true" : "false");
	if (above)
		label_add(&labels, "consequence_of", above);
	put_count(metric, row->groups[SIDE_SUSPECTS], &labels, 1);
}

static void put_side(struct metric *metric, const struct finding_row *row, enum side side)
{
	for (size_t i = 0; i < row->job_count[side]; i++)
		put_labelled(metric, row->groups[side], &row->labels, JOB_LABEL, row->jobs[side][i],
			     1);
	if (row->hidden[side])
		put_labelled(metric, row->groups[side], &row->labels, JOB_LABEL, JOB_OTHERS,
			     row->hidden[side]);
}

static void put_rows(struct sheet *sheet, const struct finding_row *rows, size_t count)
{
	struct metric verdict = GAUGE(sheet, "finding", "An open finding of rdmascope why.");
	struct metric duration =
		GAUGE(sheet, "finding_duration_seconds", "Time since the finding began.");
	struct metric parties[SIDES] = {
		[SIDE_VICTIMS] = GAUGE(sheet, "finding_victim", "A job that suffers from it."),
		[SIDE_SUSPECTS] = GAUGE(sheet, "finding_suspect", "A job that is suspected of it."),
	};

	for (size_t i = 0; i < count; i++)
		put_verdict(&verdict, &rows[i]);
	for (size_t i = 0; i < count; i++)
		put_count(&duration, rows[i].groups[SIDE_SUSPECTS], &rows[i].labels,
			  (MAX(sheet->model->now_ns, rows[i].since_ns) - rows[i].since_ns) /
				  NS_PER_SEC);
	for (size_t side = 0; side < SIDES; side++)
		for (size_t i = 0; i < count; i++)
			put_side(&parties[side], &rows[i], side);
}

static void put_status(struct sheet *sheet)
{
	const struct diagnosis *diagnosis = &sheet->model->diagnosis;
	struct metric opened = COUNTER(sheet, "findings_opened",
				       "Findings that have opened, however short they were.");
	bool drain = false;

	for (size_t i = 0; i < diagnosis->open_count; i++)
		drain |= diagnosis->incidents[i]->finding->drain;

	put_single(GAUGE(sheet, "status", "0 healthy, 1 degraded, 2 critical, 3 unknown."),
		   diagnosis_health(sheet->model), 0);
	put_single(GAUGE(sheet, "drain", "Whether rdmascope check says to drain the node."), drain,
		   0);
	put_single(GAUGE(sheet, "blind_reasons", "Reasons why a fault might not show."),
		   diagnosis_blindness(sheet->model, NULL, NULL), 0);
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
		put_labelled(&opened, ALWAYS, NULL, "cause", cause_name(cause),
			     diagnosis->opened[cause]);
}

void put_finding_metrics(struct sheet *sheet)
{
	const struct diagnosis *diagnosis = &sheet->model->diagnosis;
	CLEANUP(freep) struct finding_row *rows = NULL;
	size_t count = 0;

	for (size_t i = 0; i < diagnosis->open_count; i++) {
		const struct incident *incident = diagnosis->incidents[i];
		size_t at = 0;

		while (at < count && !is_alike(rows[at].first->finding, incident->finding))
			at++;
		if (at == count)
			*APPEND(rows, count) = row_of(sheet, incident);
		rows[at].since_ns = MIN(rows[at].since_ns, incident->since_ns);
		for (size_t side = 0; side < SIDES; side++)
			add_parties(&rows[at], side, incident->finding, &sheet->query->viewer);
	}

	put_status(sheet);
	put_rows(sheet, rows, count);
	for (size_t i = 0; i < count; i++) {
		labels_free(&rows[i].labels);
		for (size_t side = 0; side < SIDES; side++)
			free(rows[i].jobs[side]);
	}
}
