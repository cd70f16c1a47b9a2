// SPDX-License-Identifier: GPL-2.0
#include "model/model.h"
#include "model/verbs.h"

static int holding_compare(const struct holding *a, const struct holding *b)
{
	return COMPARE((uintptr_t)a->tenant, (uintptr_t)b->tenant) ?: COMPARE(a->pid, b->pid);
}

RB_GENERATE_INTERNAL(holding_tree, holding, node, holding_compare, __attribute__((unused)) static)

static struct holding *at_least(const struct device *device, const struct tenant *tenant, pid_t pid)
{
	struct holding key, *holding;

	key.tenant = tenant;
	key.pid = pid;
	holding = RB_NFIND(holding_tree, TREE(holding_tree, &device->resources.holdings), &key);
	return holding && holding->tenant == tenant ? holding : NULL;
}

const struct holding *holding_first(const struct device *device, const struct tenant *tenant)
{
	return at_least(device, tenant, 0);
}

const struct holding *holding_next(const struct holding *holding)
{
	const struct holding *next = RB_NEXT(holding_tree, NULL, (struct holding *)holding);

	return next && next->tenant == holding->tenant ? next : NULL;
}

const struct holding *holding_find(const struct device *device, const struct tenant *tenant,
				   pid_t pid)
{
	const struct holding *holding = at_least(device, tenant, pid);

	return holding && holding->pid == pid ? holding : NULL;
}

uint64_t holding_region_count(const struct device *device, const struct tenant *tenant)
{
	uint64_t count = 0;

	for (const struct holding *holding = holding_first(device, tenant); holding;
	     holding = holding_next(holding))
		for (size_t memory = 0; memory < MEMORY_COUNT; memory++)
			count += holding->regions[memory];
	return count;
}

static void book_region(struct holding *holding, const struct region_facts *region, int sign)
{
	holding->regions[region->memory] += sign;
	if (region_is_host(region) && !region_is_implicit(region))
		holding->host_bytes += sign * region->length;
	if (region->gpu)
		holding->gpus |= GPU_BIT(region->gpu);
}

void holding_book(struct model *model, struct device *device, const struct resource *resource,
		  int sign)
{
	const struct resource_facts *facts = &resource->facts;
	struct holding *holding;

	/* A library opens every device just to look at it. */
	if (facts->kind == RDMASCOPE_KIND_CONTEXT)
		return;

	holding = (struct holding *)holding_find(device, resource->tenant, facts->pid);
	if (!holding) {
		holding = NEW_AS(struct holding, .tenant = resource->tenant, .pid = facts->pid);
		RB_INSERT(holding_tree, &device->resources.holdings, holding);
	}

	if (is_memory(facts)) {
		model->gpus.newcomers += !holding->has_registered;
		holding->has_registered = true;
		book_region(holding, &facts->mr, sign);
	}
	holding->resources += sign;
	if (!holding->resources) {
		RB_REMOVE(holding_tree, &device->resources.holdings, holding);
		free(holding);
	}
}
