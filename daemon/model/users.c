// SPDX-License-Identifier: GPL-2.0
/* Who could have sent through a device, in the window that its ledger is about to settle. */
#include "model/model.h"

/* Some drivers' counters show the traffic of a while ago. */
uint64_t users_window_start(const struct device *device, enum counter_id id)
{
	uint64_t lag_ns = device->driver ? device->driver->refresh_ms * NS_PER_MS : 0;
	uint64_t read_ns = device->ledger.settled.read_ns[id];

	return excess(read_ns, lag_ns);
}

static bool was_there(const struct account *account, uint64_t from_ns, uint64_t to_ns)
{
	return account->first_ns <= to_ns && (account->resources || account->last_ns >= from_ns);
}

/* The probe sends next to nothing, so it takes nobody's place as the only user. */
bool account_was_user(const struct account *account, uint64_t from_ns, uint64_t to_ns)
{
	return was_there(account, from_ns, to_ns) && !tenant_is_probe(account->tenant);
}

unsigned int ledger_user_count(const struct device *device)
{
	const struct account *account;
	unsigned int count = 0;

	LIST_FOREACH(account, &device->ledger.accounts, in_ledger)
		count += account_was_user(account, users_window_start(device, COUNTER_TX_PACKETS),
					  UINT64_MAX - 1);
	return count;
}

/* Whether even a holder that came and went between two listings would have been seen. */
bool users_all_seen(const struct model *model, const struct device *device)
{
	return model_has_module(model) && !model->module.tracing_off && !model->module.untracked &&
	       device->resources.listed;
}

struct account *users_only_one(const struct model *model, const struct device *device,
			       enum counter_id id, uint64_t to_ns)
{
	const struct ledger *ledger = &device->ledger;
	struct account *account, *sole = NULL;

	if (!device->driver || !device->driver->counts_own_traffic ||
	    (!device->resources.listed && !device->identity.netns) ||
	    (ledger->ipoib_ns && !ledger->ipoib_claimed))
		return NULL;
	if (model_has_module(model) &&
	    (!model->in_step_since_ns || model->in_step_since_ns > ledger->settled.read_ns[id]))
		return NULL;

	LIST_FOREACH(account, &ledger->accounts, in_ledger) {
		if (!account_was_user(account, users_window_start(device, id), to_ns))
			continue;
		if (sole)
			return NULL;
		sole = account;
	}
	return sole;
}

const struct tenant *ledger_sole_user(const struct model *model, const struct device *device)
{
	const struct account *sole =
		users_only_one(model, device, COUNTER_RX_PACKETS, model->now_ns);

	return sole ? sole->tenant : NULL;
}
