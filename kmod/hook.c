// SPDX-License-Identifier: GPL-2.0
/* Arms and disarms hooks as the modules they sit in come and go. */
#include <linux/module.h>
#include <linux/slab.h>

#include "attempt.h"
#include "event.h"
#include "hook.h"
#include "main.h"
#include "netlink.h"

/* Registrations sleep, so this many tasks may be inside one hooked function at once. */
#define RS_MAX_ACTIVE 1024

/* A hook on a driver's operation, named after the function that it turned out to be. */
struct rs_driver_hook {
	struct rs_hook hook;
	char symbol[128];
};

static DEFINE_MUTEX(rs_hooks_lock);
static LIST_HEAD(rs_hooks);

/* Modules cannot look a symbol up, but a kprobe does, and a disabled one patches nothing. */
static int rs_hook_locate(struct rs_hook *hook)
{
	struct kprobe locator = { .symbol_name = hook->symbol, .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&locator);

	if (err)
		return err;
	hook->address = (unsigned long)locator.addr;
	unregister_kprobe(&locator);
	return 0;
}

static int rs_hook_attach_entry(struct rs_hook *hook)
{
	int err = hook->on_driver ? 0 : rs_hook_locate(hook);

	if (err)
		return err;

	hook->entry = (struct ftrace_ops){ .func = hook->entry.func, .flags = RS_FTRACE_FLAGS };
	err = ftrace_set_filter_ip(&hook->entry, hook->address, 0, 0);
	if (!err)
		err = register_ftrace_function(&hook->entry);
	if (err)
		ftrace_free_filter(&hook->entry);
	return err;
}

static int rs_hook_attach_return(struct rs_hook *hook)
{
	int err;

	hook->probe.kp = (struct kprobe){ .symbol_name = hook->symbol };
	hook->probe.maxactive = RS_MAX_ACTIVE;
	err = register_kretprobe(&hook->probe);
	hook->address = (unsigned long)hook->probe.kp.addr;
	return err;
}

static void rs_hook_set_state(struct rs_hook *hook, enum rdmascope_hook_state state, int error)
{
	unsigned long flags;

	WRITE_ONCE(hook->state, state);
	hook->error = error;

	spin_lock_irqsave(&rs_lock, flags);
	rs_event_emit(RDMASCOPE_EVENT_TYPE_HOOKS, 0, NULL, NULL);
	spin_unlock_irqrestore(&rs_lock, flags);
}

static void rs_hook_find_holder(struct rs_hook *hook)
{
	char place[192], *rest = place;

	/* This gives "function [module]", or the function alone if it is built in. */
	snprintf(place, sizeof(place), "%ps", (void *)hook->address);
	strsep(&rest, "[");
	strscpy(hook->holder, strsep(&rest, "]") ?: "vmlinux", sizeof(hook->holder));
}

static bool rs_hook_waits(const struct rs_hook *hook)
{
	return hook->state == RDMASCOPE_HOOK_STATE_ABSENT ||
	       hook->state == RDMASCOPE_HOOK_STATE_FAILED;
}

/* Unless it is known to be there, a missing symbol only means "not yet". */
static void rs_hook_arm(struct rs_hook *hook, bool expected)
{
	int err = hook->entry.func ? rs_hook_attach_entry(hook) : rs_hook_attach_return(hook);

	if (!err) {
		rs_hook_find_holder(hook);
		rs_hook_set_state(hook, RDMASCOPE_HOOK_STATE_ARMED, 0);
	} else if (err != -ENOENT || expected) {
		pr_warn("cannot hook %s: error %d\n", hook->symbol, err);
		rs_hook_set_state(hook, RDMASCOPE_HOOK_STATE_FAILED, -err);
	}
}

static u64 rs_hook_missed(const struct rs_hook *hook)
{
	return hook->missed_earlier + READ_ONCE(hook->probe.nmissed) +
	       READ_ONCE(hook->probe.kp.nmissed);
}

static void rs_hook_disarm(struct rs_hook *hook)
{
	if (hook->state == RDMASCOPE_HOOK_STATE_OFF)
		return;

	if (hook->state == RDMASCOPE_HOOK_STATE_ARMED && hook->entry.func) {
		unregister_ftrace_function(&hook->entry);
		ftrace_free_filter(&hook->entry);
	} else if (hook->state == RDMASCOPE_HOOK_STATE_ARMED) {
		unregister_kretprobe(&hook->probe);
		hook->missed_earlier = rs_hook_missed(hook);
		hook->probe.nmissed = 0;
		hook->probe.kp.nmissed = 0;
	}
	hook->address = 0;
	hook->holder[0] = '\0';
	rs_hook_set_state(hook, RDMASCOPE_HOOK_STATE_ABSENT, 0);

	/* The driver will be at another address if it returns. */
	if (hook->on_driver) {
		list_del(&hook->node);
		kfree(container_of(hook, struct rs_driver_hook, hook));
	}
}

static struct rs_hook *rs_driver_hook_new(void *op, ftrace_func_t func)
{
	struct rs_driver_hook *driver = kzalloc(sizeof(*driver), GFP_KERNEL);
	struct rs_hook *hook;
	char *rest;

	if (!driver)
		return NULL;

	snprintf(driver->symbol, sizeof(driver->symbol), "%ps", op);
	rest = driver->symbol;
	hook = &driver->hook;
	hook->symbol = strsep(&rest, " ");
	hook->entry.func = func;
	hook->address = (unsigned long)op;
	rs_hook_find_holder(hook);
	hook->module = hook->holder;
	hook->on_driver = true;
	return hook;
}

/* Hooks a function that a driver offers as an operation, until that driver is unloaded. */
void rs_hook_driver_op(void *op, ftrace_func_t func)
{
	struct rs_hook *hook;

	if (!op)
		return;

	mutex_lock(&rs_hooks_lock);
	list_for_each_entry(hook, &rs_hooks, node)
		if (hook->on_driver && hook->address == (unsigned long)op)
			goto out;

	hook = rs_driver_hook_new(op, func);
	if (hook) {
		list_add_tail(&hook->node, &rs_hooks);
		rs_hook_arm(hook, true);
	} else {
		pr_warn("cannot hook %ps: error %d\n", op, -ENOMEM);
	}
out:
	mutex_unlock(&rs_hooks_lock);
}

/* Far cheaper than a lookup by name, which some kernels do by reading every symbol. */
static bool rs_module_defines(const struct module *module, const char *name)
{
	/* The table is replaced only after the module's init, which is still to come. */
	const struct mod_kallsyms *table = rcu_dereference_protected(module->kallsyms, true);
	unsigned int i;

	for (i = 0; i < table->num_symtab; i++)
		if (table->symtab[i].st_shndx != SHN_UNDEF &&
		    !strcmp(table->strtab + table->symtab[i].st_name, name))
			return true;
	return false;
}

static void rs_hook_meet(struct rs_hook *hook, const struct module *module, bool named)
{
	if (rs_hook_waits(hook) && !hook->on_driver &&
	    ((named && !hook->optional) || rs_module_defines(module, hook->symbol)))
		rs_hook_arm(hook, true);
}

/* A probe does not pin its target, and once that is unloaded it stays dead unless rearmed. */
static int rs_module_event(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;
	struct rs_hook *hook, *next;

	mutex_lock(&rs_hooks_lock);
	list_for_each_entry_safe(hook, next, &rs_hooks, node) {
		bool named = !strcmp(hook->module, module->name);

		if (state == MODULE_STATE_COMING)
			rs_hook_meet(hook, module, named);
		else if (state == MODULE_STATE_GOING &&
			 (hook->address ? within_module(hook->address, module) : named))
			rs_hook_disarm(hook);
	}
	mutex_unlock(&rs_hooks_lock);
	return NOTIFY_OK;
}

static struct notifier_block rs_module_notifier = {
	.notifier_call = rs_module_event,
	.priority = 1,	/* ahead of the kprobe core, which kills the probes of a leaving module */
};

bool rs_hooks_armed(const struct rs_hook *family)
{
	for (; family->symbol; family++)
		if (READ_ONCE(family->state) != RDMASCOPE_HOOK_STATE_ARMED)
			return false;
	return true;
}

bool rs_hooks_failed(const struct rs_hook *family)
{
	for (; family->symbol; family++)
		if (READ_ONCE(family->state) == RDMASCOPE_HOOK_STATE_FAILED)
			return true;
	return false;
}

static int rs_hook_put(struct sk_buff *skb, const void *object)
{
	const struct rs_hook *hook = object;

	return nla_put_string(skb, RDMASCOPE_A_HOOK_NAME, hook->symbol) ||
	       nla_put_string(skb, RDMASCOPE_A_HOOK_MODULE,
			      *hook->holder ? hook->holder : hook->module) ||
	       nla_put_u32(skb, RDMASCOPE_A_HOOK_STATE, hook->state) ||
	       rs_put_nonzero(skb, RDMASCOPE_A_HOOK_ERRNO, hook->error) ||
	       rs_put_u64(skb, RDMASCOPE_A_HOOK_MISSED, rs_hook_missed(hook));
}

int rs_hooks_put(struct sk_buff *skb)
{
	struct rs_hook *hook;
	int err = 0;

	mutex_lock(&rs_hooks_lock);
	list_for_each_entry(hook, &rs_hooks, node)
		err = err ?: rs_put_nest(skb, RDMASCOPE_A_STATUS_HOOK, rs_hook_put, hook);
	mutex_unlock(&rs_hooks_lock);
	return err;
}

int rs_hooks_init(void)
{
	static struct rs_hook *const families[] = {
		/* These first, or a region could be seen without what tells its memory. */
		rs_vendor_hooks, rs_peer_hooks, rs_dmabuf_hooks,
		rs_mr_hooks, rs_qp_hooks, rs_rxe_hooks,
	};
	struct rs_hook *hook;
	unsigned int i;
	int err;

	/* Before the first attempt, or a module loading just now would slip between the two. */
	err = register_module_notifier(&rs_module_notifier);
	if (err)
		return err;

	mutex_lock(&rs_hooks_lock);
	for (i = 0; i < ARRAY_SIZE(families); i++) {
		for (hook = families[i]; hook->symbol; hook++) {
			list_add_tail(&hook->node, &rs_hooks);
			if (hook->enabled && !*hook->enabled)
				hook->state = RDMASCOPE_HOOK_STATE_OFF;
			else
				rs_hook_arm(hook, false);
		}
	}
	mutex_unlock(&rs_hooks_lock);
	return 0;
}

void rs_hooks_exit(void)
{
	struct rs_hook *hook, *next;

	/* The notifier stays until the list is empty: a target may be unloading too. */
	mutex_lock(&rs_hooks_lock);
	list_for_each_entry_safe(hook, next, &rs_hooks, node)
		rs_hook_disarm(hook);
	INIT_LIST_HEAD(&rs_hooks);
	mutex_unlock(&rs_hooks_lock);

	unregister_module_notifier(&rs_module_notifier);
	rs_attempts_exit();
}
