// SPDX-License-Identifier: GPL-2.0
/* Runs the rules, and opens and clears what they raise. */
#include <string.h>

#include "diagnose/rule.h"
#include "diagnose/signals.h"

#define OPEN_TICKS 2
#define CLEAR_TICKS 5
#define LASTING_NS (60 * NS_PER_SEC)
#define RECENT_JOB_NS (60 * NS_PER_SEC)

static bool is_about(const struct incident *incident, const struct scope *scope)
{
	const struct finding *finding = incident->finding;
	const struct party *subject = &incident->subject;

	if (incident->rule != scope->rule || !*finding->device != !scope->device ||
	    finding->has_port != !!scope->port || !subject->job != !scope->tenant)
		return false;
	return (!scope->device || finding->device_index == scope->device->index) &&
	       (!scope->port || finding->port == scope->port->number) &&
	       (!scope->tenant || (subject->uid == scope->tenant->uid &&
				   !strcmp(subject->job, scope->tenant->job->name)));
}

static struct incident *incident_of(const struct scope *scope)
{
	for (size_t i = 0; i < scope->diagnosis->count; i++)
		if (is_about(scope->diagnosis->incidents[i], scope))
			return scope->diagnosis->incidents[i];
	return NULL;
}

bool finding_is_open(const struct scope *scope)
{
	const struct incident *incident = incident_of(scope);

	return incident && incident->id;
}

const struct finding *finding_of(const struct scope *scope, const struct rule *rule)
{
	struct scope theirs = *scope;
	const struct incident *incident;

	theirs.rule = rule;
	incident = incident_of(&theirs);
	return incident ? incident->finding : NULL;
}

uint32_t other_open_causes(const struct scope *scope)
{
	uint32_t causes = 0;

	for (size_t i = 0; i < scope->diagnosis->count; i++) {
		const struct incident *incident = scope->diagnosis->incidents[i];

		if (incident->id && incident->rule != scope->rule &&
		    incident->finding->device_index == scope->device->index)
			causes |= 1U << incident->finding->cause;
	}
	return causes;
}

struct finding *finding_raise(const struct scope *scope)
{
	struct diagnosis *diagnosis = scope->diagnosis;
	struct incident *incident = incident_of(scope);
	struct finding *finding = finding_get(NEW(struct finding));

	finding->cause = scope->rule->cause;
	finding->explains = scope->rule->explains;
	finding->since_ns = scope->model->now_ns;
	if (scope->device) {
		memcpy(finding->device, scope->device->identity.name, sizeof(finding->device));
		finding->device_index = scope->device->index;
	}
	finding->has_port = scope->port;
	finding->port = scope->port ? scope->port->number : 0;

	/* Jobs, however many, leave room for them. */
	if (!incident && diagnosis->count >= (scope->tenant ? INCIDENTS_MAX / 2 : INCIDENTS_MAX)) {
		finding_put(diagnosis->overflow);
		return diagnosis->overflow = finding;
	}
	if (!incident) {
		incident = diagnosis->incidents[diagnosis->count++] = NEW(struct incident);
		incident->rule = scope->rule;
		incident->since_ns = finding->since_ns;
		if (scope->tenant)
			incident->subject = (struct party){ must(strdup(scope->tenant->job->name)),
							    scope->tenant->uid };
	}
	finding_put(incident->finding);
	incident->finding = finding;
	incident->raised = true;
	return finding;
}

static void examine(struct scope *scope)
{
	static const struct rule *const *const tables[] = { fabric_rules, host_rules };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct rule *const *rule = tables[i]; *rule; rule++) {
			scope->rule = *rule;
			if (scope->port && (*rule)->examine_port)
				(*rule)->examine_port(scope);
			if (scope->tenant && (*rule)->examine_tenant)
				(*rule)->examine_tenant(scope);
		}
	}
}

static void run_rules(struct model *model)
{
	struct scope scope = { .diagnosis = &model->diagnosis, .model = model };

	/* All of them first, so that a rule can compare ports. */
	for_each_device(device, model) {
		for (size_t i = 0; i < device->port_count; i++) {
			if (is_representor(&device->identity, device->ports[i].number))
				continue;
			signals_tick(&device->ports[i], model->now_ns);
			loops_tick(device, &device->ports[i], model->now_ns);
		}
	}

	for_each_device(device, model) {
		scope.device = device;
		for (size_t i = 0; i < device->port_count; i++) {
			scope.port = &device->ports[i];
			if (scope.port->signals)
				examine(&scope);
		}
	}

	scope.device = NULL;
	scope.port = NULL;
	for_each_job(job, model)
		SLIST_FOREACH(scope.tenant, &job->tenants, sibling)
			if (tenant_is_active(scope.tenant) ||
			    model->now_ns < job->active_ns + RECENT_JOB_NS)
				examine(&scope);
}

static void incident_free(struct incident *incident)
{
	finding_put(incident->finding);
	finding_put(incident->announced);
	free(incident->subject.job);
	free(incident);
}

/* False once it is over. */
static bool advance(struct model *model, struct incident *incident)
{
	const struct rule *rule = incident->rule;

	if (!incident->raised)
		return incident->id &&
		       ++incident->missed_ticks < (rule->clear_ticks ?: CLEAR_TICKS);

	incident->raised = false;
	incident->missed_ticks = 0;
	incident->seen_ticks++;
	incident->seen_ns = model->now_ns;
	incident->since_ns = MIN(incident->since_ns, incident->finding->since_ns);
	if (!incident->id && (incident->finding->at_once ||
			      incident->seen_ticks >= (rule->open_ticks ?: OPEN_TICKS)))
		incident->id = ++model->diagnosis.last_id;
	return true;
}

static void announce(struct model *model, struct incident *incident, enum event_type type)
{
	struct finding *finding = incident->finding;

	event_log_add(model, type, &(struct record){ .time_ns = model->now_ns })->finding =
		finding_get(finding);
	finding_put(incident->announced);
	incident->announced = finding_get(finding);
	model->diagnosis.changes++;
}

/* Figures change every second, and victims come and go. Neither is news. */
static bool is_news(const struct finding *now, const struct finding *before)
{
	const struct parties *suspects = &now->parties[SIDE_SUSPECTS];

	for (size_t i = 0; i < suspects->count; i++)
		if (!parties_have(&before->parties[SIDE_SUSPECTS], &suspects->list[i]))
			return true;
	return now->severity != before->severity || now->role != before->role ||
	       now->drain != before->drain || now->folded_under != before->folded_under;
}

/* A finding that was not raised in this tick stays as it is, since events may share it. */
static void conclude(struct model *model, struct incident *incident)
{
	struct finding *finding = incident->finding;

	if (incident->missed_ticks)
		return;

	incident->node_fault_ns =
		finding->node_fault ? incident->node_fault_ns ?: finding->since_ns : 0;
	finding->id = incident->id;
	finding->since_ns = incident->since_ns;
	finding->folded_under = incident->folded_under;
	finding->drain = finding->node_fault && finding->role != ROLE_VICTIM &&
			 !incident->folded_under &&
			 incident->seen_ns >= incident->node_fault_ns + LASTING_NS;
	model->diagnosis.opened[finding->cause] += !incident->announced;
	if (!incident->announced)
		announce(model, incident, EVENT_FINDING_OPEN);
	else if (is_news(finding, incident->announced))
		announce(model, incident, EVENT_FINDING_UPDATE);
}

static bool is_present(const struct diagnosis *diagnosis, uint64_t id)
{
	for (size_t i = 0; i < diagnosis->count; i++)
		if (diagnosis->incidents[i]->id == id)
			return true;
	return false;
}

static void end(struct model *model, size_t position)
{
	struct diagnosis *diagnosis = &model->diagnosis;
	struct incident *incident = diagnosis->incidents[position];

	if (incident->id)
		announce(model, incident, EVENT_FINDING_CLEAR);
	incident_free(incident);
	memmove(&diagnosis->incidents[position], &diagnosis->incidents[position + 1],
		(--diagnosis->count - position) * sizeof(struct incident *));
}

void diagnosis_tick(struct model *model)
{
	struct diagnosis *diagnosis = &model->diagnosis;

	run_rules(model);
	diagnosis->next_event = model->events.next;

	/* Causes come before their consequences, which do not linger once both have ended. */
	for (size_t i = 0; i < diagnosis->count;) {
		struct incident *incident = diagnosis->incidents[i];

		if (!advance(model, incident) ||
		    (incident->missed_ticks && incident->folded_under &&
		     !is_present(diagnosis, incident->folded_under)))
			end(model, i);
		else
			i++;
	}

	incidents_arrange(diagnosis);
	for (size_t i = 0; i < diagnosis->open_count; i++)
		conclude(model, diagnosis->incidents[i]);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	while (diagnosis->count)
		incident_free(diagnosis->incidents[--diagnosis->count]);
	finding_put(diagnosis->overflow);
}
