// SPDX-License-Identifier: GPL-2.0
/* Decides which findings are consequences of which, and which comes first. */
#include <string.h>

#include "diagnose/diagnosis.h"

static bool names(const struct incident *incident, const struct party *party)
{
	const struct parties *parties = incident->finding->parties;

	return (incident->subject.job && party_is(&incident->subject, party)) ||
	       parties_have(&parties[SIDE_VICTIMS], party) ||
	       parties_have(&parties[SIDE_SUSPECTS], party);
}

static bool in_same_place(const struct incident *a, const struct incident *b)
{
	const struct finding *first = a->finding, *second = b->finding;

	if (a->subject.job && b->subject.job && !party_is(&a->subject, &b->subject))
		return false;
	if (*first->device && *second->device)
		return first->device_index == second->device_index &&
		       (!first->has_port || !second->has_port || first->port == second->port);
	return (a->subject.job && names(b, &a->subject)) ||
	       (b->subject.job && names(a, &b->subject));
}

/* A cause that has ended keeps what it caused, but must not hide a new fault. */
static bool explains(const struct incident *cause, const struct incident *effect)
{
	return cause != effect && (cause->finding->explains & 1U << effect->finding->cause) &&
	       (!incident_is_fading(cause) || effect->missed_ticks) && in_same_place(cause, effect);
}

static int compare(const void *first, const void *second)
{
	const struct incident *a = *(struct incident *const *)first;
	const struct incident *b = *(struct incident *const *)second;
	const int by[] = {
		COMPARE(!a->id, !b->id),
		COMPARE(!!a->folded_under, !!b->folded_under),
		COMPARE(incident_is_fading(a), incident_is_fading(b)),
		COMPARE(b->worst, a->worst),
		COMPARE(b->finding->confidence, a->finding->confidence),
		COMPARE(a->since_ns, b->since_ns),
	};

	for (size_t i = 0; i < ARRAY_SIZE(by); i++)
		if (by[i])
			return by[i];
	return COMPARE(a->id, b->id);
}

static void sort(struct diagnosis *diagnosis)
{
	qsort(diagnosis->incidents, diagnosis->count, sizeof(struct incident *), compare);
}

static size_t root_of(const size_t *parents, size_t position)
{
	while (parents[position] != position)
		position = parents[position];
	return position;
}

void incidents_arrange(struct diagnosis *diagnosis)
{
	struct incident **incidents = diagnosis->incidents;
	size_t parents[INCIDENTS_MAX], open = 0;

	for (size_t i = 0; i < diagnosis->count; i++) {
		incidents[i]->folded_under = 0;
		incidents[i]->worst = incidents[i]->finding->severity;
		open += !!incidents[i]->id;
	}
	diagnosis->open_count = open;
	sort(diagnosis);

	/* The weakest first, so that of two which explain each other the stronger stays. */
	for (size_t i = 0; i < open; i++)
		parents[i] = i;
	for (size_t effect = open; effect--;)
		for (size_t cause = 0; cause < open && parents[effect] == effect; cause++)
			if (explains(incidents[cause], incidents[effect]) &&
			    root_of(parents, cause) != effect)
				parents[effect] = cause;

	for (size_t i = 0; i < open; i++) {
		struct incident *root = incidents[root_of(parents, i)];

		if (root != incidents[i]) {
			incidents[i]->folded_under = root->id;
			root->worst = MAX(root->worst, incidents[i]->finding->severity);
		}
	}
	sort(diagnosis);
}
