// SPDX-License-Identifier: GPL-2.0
/* Live resources, merged from the module's events, its table and RDMA netlink. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <errno.h>
#include <string.h>

#include "model/model.h"
#include "model/refusal.h"
#include "model/verbs.h"

#define RELEASED_MAX (256 << 10)
#define TRAFFIC_SIZE (TRAFFIC_COUNT * sizeof(uint64_t))

static int resource_compare(const struct resource *a, const struct resource *b)
{
	return COMPARE(a->facts.kind, b->facts.kind) ?: COMPARE(a->facts.number, b->facts.number);
}

RB_GENERATE(resource_tree, resource, node, resource_compare)

static struct resource *at_least(const struct resource_tree *tree, enum rdmascope_kind kind,
				 uint32_t number)
{
	struct resource key, *resource;

	key.facts.kind = kind;
	key.facts.number = number;
	resource = RB_NFIND(resource_tree, TREE(resource_tree, tree), &key);
	return resource && resource->facts.kind == kind ? resource : NULL;
}

static struct resource *find(const struct resource_tree *tree, enum rdmascope_kind kind,
			     uint32_t number)
{
	struct resource *resource = at_least(tree, kind, number);

	return resource && resource->facts.number == number ? resource : NULL;
}

struct resource *resource_from(const struct device *device, enum rdmascope_kind kind,
			       uint64_t number)
{
	return number <= UINT32_MAX ? at_least(&device->resources.live, kind, number) : NULL;
}

struct resource *resource_find(const struct device *device, enum rdmascope_kind kind,
			       uint32_t number)
{
	return find(&device->resources.live, kind, number);
}

struct resource *resource_next(struct resource *resource)
{
	struct resource *next = RB_NEXT(resource_tree, NULL, resource);

	return next && next->facts.kind == resource->facts.kind ? next : NULL;
}

/* Adds a resource to its tenant's figures, or with a sign of -1 takes it off again. */
static void book(struct model *model, struct device *device, const struct resource *resource,
		 int sign)
{
	const struct resource_facts *facts = &resource->facts;
	struct tenant *tenant = resource->tenant;

	tenant->live[facts->kind] += sign;
	if (facts->kind == RDMASCOPE_KIND_MR && !region_is_implicit(&facts->mr))
		tenant->live_bytes += sign * facts->mr.length;
	else if (facts->kind == RDMASCOPE_KIND_QP && !resource->traffic &&
		 device->identity.driver_id == RDMA_DRIVER_RXE)
		tenant->uncounted_qps += sign;
	holding_book(model, device, resource, sign);
	gpu_use_book(model, device, resource, sign);
	account_book(model, device, resource, sign);
	if (facts->kind == RDMASCOPE_KIND_QP)
		peers_book(&tenant->peers, &facts->qp, sign);
	tenant_touch(model, tenant);
}

static void resource_free(struct model *model, struct device *device, struct resource *resource)
{
	book(model, device, resource, -1);
	RB_REMOVE(resource_tree, &device->resources.live, resource);
	device->resources.count[resource->facts.kind]--;
	free(resource->traffic);
	free(resource);
}

/* Makes the record the truth about this resource, which is new if @resource is NULL. */
static struct resource *store(struct model *model, struct device *device, struct resource *resource,
			      const struct resource_record *record, struct tenant *tenant)
{
	if (resource) {
		book(model, device, resource, -1);
		resource->facts = record->facts;
	} else if (device->resources.count[record->facts.kind] < RESOURCES_MAX) {
		resource = NEW_AS(struct resource, .facts = record->facts);
		RB_INSERT(resource_tree, &device->resources.live, resource);
		device->resources.count[record->facts.kind]++;
	} else {
		return NULL;
	}

	if (record->traffic) {
		resource->traffic = resource->traffic ?: must(malloc(TRAFFIC_SIZE));
		memcpy(resource->traffic, record->traffic, TRAFFIC_SIZE);
		tenant_count_traffic(tenant);
	}
	resource->tenant = tenant;
	resource->known_since_ns = model->now_ns;
	book(model, device, resource, 1);
	return resource;
}

static void keep_connection(struct qp_facts *qp, const struct qp_facts *known)
{
	for (size_t i = 0; i < PSN_DIRECTIONS; i++)
		if (!qp->psns[i].time_ns && qp->remote_qpn == known->remote_qpn)
			qp->psns[i] = known->psns[i];

	/* The module never saw an older QP being connected, but RDMA netlink may have told us. */
	if (qp->state != QP_STATE_UNKNOWN)
		return;
	qp->state = known->state;
	qp->remote_qpn = known->remote_qpn;
}

static void track(struct model *model, struct device *device, struct resource *resource,
		  struct resource_record *record, struct tenant *tenant)
{
	/* The module has counted this one too. */
	if (resource && resource->found) {
		resource->tenant->found--;
		resource->found = false;
	}
	if (record->facts.kind == RDMASCOPE_KIND_QP) {
		record->facts.error = 0;
		if (resource)
			keep_connection(&record->facts.qp, &resource->facts.qp);
	}

	resource = store(model, device, resource, record, tenant);
	if (resource) {
		resource->tracked = true;
		resource->table_pass = model->table_pass;
	}
}

static void end_listing(struct resources *resources)
{
	struct resource *marker, *next;

	RB_FOREACH_SAFE(marker, resource_tree, &resources->released, next) {
		RB_REMOVE(resource_tree, &resources->released, marker);
		free(marker);
	}
	resources->released_count = 0;
	resources->listing_since_ns = 0;
}

static void remember_release(struct resources *resources, const struct resource_facts *facts)
{
	struct resource *marker;

	if (!resources->listing_since_ns)
		return;

	/* Under such churn the listing is given up, and tried again later. */
	if (resources->released_count++ == RELEASED_MAX) {
		end_listing(resources);
		resources->doubts++;
		return;
	}
	marker = NEW(struct resource);
	marker->facts = *facts;
	if (RB_INSERT(resource_tree, &resources->released, marker))
		free(marker);
}

static enum event_type change_type(const struct record *record, const struct resource *before)
{
	const struct resource_facts *facts = &record->resource.facts;
	static const uint8_t births[KIND_COUNT] = {
		[RDMASCOPE_KIND_MR] = EVENT_MR_REGISTER,
		[RDMASCOPE_KIND_QP] = EVENT_QP_CREATE,
		[RDMASCOPE_KIND_BUFFER] = EVENT_BUFFER_PIN,
	};
	static const uint8_t ends[KIND_COUNT] = {
		[RDMASCOPE_KIND_MR] = EVENT_MR_RELEASE,
		[RDMASCOPE_KIND_QP] = EVENT_QP_DESTROY,
		[RDMASCOPE_KIND_BUFFER] = EVENT_BUFFER_RELEASE,
	};

	switch (record->type) {
	case RECORD_CREATE:
		return births[facts->kind];
	case RECORD_RELEASE:
		return ends[facts->kind];
	case RECORD_INVALIDATE:
		return EVENT_MR_INVALIDATE;
	case RECORD_REMAP:
		return EVENT_MR_REMAP;
	case RECORD_CGROUP_LIMIT:
		return EVENT_CGROUP_LIMIT;
	default:
		break;
	}

	if (facts->kind != RDMASCOPE_KIND_QP)
		return EVENT_MR_REREGISTER;
	if (facts->qp.remote_qpn && before && facts->qp.remote_qpn != before->facts.qp.remote_qpn)
		return EVENT_QP_CONNECT;
	return EVENT_QP_MODIFY;
}

static void apply_refusal(struct model *model, struct device *device, const struct record *record,
			  struct resource_facts *facts, struct tenant *tenant)
{
	refusal_judge(model, tenant, record->resource.evidence, facts);
	event_log_add_resource(model, change_type(record, NULL), record, tenant, facts);
	if (record->type == RECORD_CGROUP_LIMIT)
		return;

	gpu_use_refused(model, device, tenant, facts);
	if (facts->kind == RDMASCOPE_KIND_MR)
		tenant->last_refusal = *facts;
}

static void apply_change(struct model *model, struct device *device, const struct record *record)
{
	struct resource_record change = record->resource;
	struct resource_facts *facts = &change.facts;
	struct tenant *tenant = tenant_of_owner(model, change.owner);
	struct resource *resource =
		facts->numbered ? find(&device->resources.live, facts->kind, facts->number) : NULL;
	bool adopted = record->type == RECORD_CREATE && facts->numbered && !facts->created_ns;
	bool is_news =
		record->type != RECORD_TRACKED && !adopted && facts->kind != RDMASCOPE_KIND_CONTEXT;

	if (change.origin)
		gpus_identify(model, change.origin, &facts->mr);
	if (!facts->numbered) {
		if (tenant && change.evidence)
			apply_refusal(model, device, record, facts, tenant);
		return;
	}

	if (tenant && is_news && record->type == RECORD_CREATE &&
	    facts->kind == RDMASCOPE_KIND_MR) {
		uint64_t mean_ns = tenant->registration_ns ?: facts->mr.duration_ns;

		tenant->registration_ns = mean_ns - mean_ns / 4 + facts->mr.duration_ns / 4;
	}

	/* On some drivers the probe reconnects every few seconds, which is no news. */
	if (tenant && !facts->error && tenant_is_probe(tenant))
		is_news = false;
	if (tenant && is_news) {
		event_log_add_resource(model, change_type(record, resource), record, tenant, facts);
	} else if (resource && is_news) {
		resource->facts.error = facts->error;
		event_log_add_resource(model, change_type(record, resource), record,
				       resource->tenant, &resource->facts);
	}

	if (record->type == RECORD_RELEASE && !facts->error) {
		remember_release(&device->resources, facts);
		if (resource)
			resource_free(model, device, resource);
	} else if (tenant) {
		gpu_use_count(model, device, tenant, record->type,
			      resource ? &resource->facts : NULL, facts);
		track(model, device, resource, &change, tenant);
	} else if (!change.owner) {
		device->resources.doubts++;
	}
}

/* What the module knew of a resource is worth more than a listing, but may be out of date. */
static void refresh(struct model *model, struct device *device, struct resource *resource,
		    const struct resource_facts *listed)
{
	struct resource_facts *facts = &resource->facts;

	if (facts->kind == RDMASCOPE_KIND_QP) {
		facts->qp.state = listed->qp.state;
		facts->qp.port = listed->qp.port;
		facts->qp.remote_qpn = listed->qp.remote_qpn;
	} else if (listed->mr.length && listed->mr.length != facts->mr.length) {
		book(model, device, resource, -1);
		facts->mr.length = listed->mr.length;
		book(model, device, resource, 1);
	}
}

static void apply_listed(struct model *model, struct device *device, const struct record *record)
{
	const struct resource_record *listed = &record->resource;
	const struct resource_facts *facts = &listed->facts;
	struct resource *resource = find(&device->resources.live, facts->kind, facts->number);

	if (find(&device->resources.released, facts->kind, facts->number))
		return;

	if (resource && resource->tracked) {
		if (facts->kind == RDMASCOPE_KIND_QP &&
		    resource->facts.qp.state == QP_STATE_UNKNOWN)
			refresh(model, device, resource, facts);
		return;
	}
	/* Only a QP's number is used again. A creator that has exited leaves no pid. */
	if (resource && (facts->kind != RDMASCOPE_KIND_QP || !facts->pid ||
			 facts->pid == resource->facts.pid)) {
		refresh(model, device, resource, facts);
		return;
	}

	if (resource)
		resource_free(model, device, resource);
	resource = store(model, device, NULL, listed,
			 tenant_of_cgroup(model, listed->owner, listed->uid, listed->cgroup));

	/* A region that found no room in the module's table is in its totals all the same. */
	if (resource && facts->kind == RDMASCOPE_KIND_MR && !model->module.untracked) {
		resource->found = true;
		resource->tenant->found++;
	}
}

static void apply_unlisted(struct model *model, struct device *device, const struct record *record)
{
	const struct resource_facts *facts = &record->resource.facts;
	struct resource *resource = find(&device->resources.live, facts->kind, facts->number);

	/* The core stops listing a region that refused to go, though it is still pinned. */
	if (resource && resource->known_since_ns <= device->resources.listing_since_ns &&
	    !(resource->facts.error && model_has_module(model)))
		resource_free(model, device, resource);
}

void resource_apply(struct model *model, struct device *device, const struct record *record)
{
	struct resources *resources = &device->resources;

	switch (record->type) {
	case RECORD_LISTING_BEGIN:
		resources->listing_since_ns = record->time_ns;
		break;
	case RECORD_LISTED:
		if (resources->listing_since_ns)
			apply_listed(model, device, record);
		break;
	case RECORD_UNLISTED:
		apply_unlisted(model, device, record);
		break;
	case RECORD_LISTING_END:
		/* One that was only discarded is made again at once. */
		resources->listing_error = record->error == ECANCELED ? 0 : record->error;
		resources->listed |= !record->error;
		end_listing(resources);
		break;
	default:
		apply_change(model, device, record);
	}
}

void resources_clear(struct model *model, struct device *device)
{
	struct resource *resource, *next;

	RB_FOREACH_SAFE(resource, resource_tree, &device->resources.live, next)
		resource_free(model, device, resource);
	end_listing(&device->resources);
}

void resources_sweep(struct model *model)
{
	struct resource *resource, *next;

	for_each_device(device, model) {
		RB_FOREACH_SAFE(resource, resource_tree, &device->resources.live, next) {
			if (!resource->tracked)
				device->resources.doubts++;
			else if (resource->table_pass != model->table_pass)
				resource_free(model, device, resource);
		}
	}
}

/* The resources live on, and RDMA netlink takes over those that it lists. */
void resources_lose_module(struct model *model)
{
	struct resource *resource, *next;

	for_each_device(device, model) {
		RB_FOREACH_SAFE(resource, resource_tree, &device->resources.live, next) {
			if (resource->facts.kind >= LISTED_KINDS) {
				resource_free(model, device, resource);
				continue;
			}
			book(model, device, resource, -1);
			resource->tracked = false;
			free(resource->traffic);
			resource->traffic = NULL;
			book(model, device, resource, 1);
		}
		device->resources.doubts++;
	}
}
