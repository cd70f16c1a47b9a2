// SPDX-License-Identifier: GPL-2.0
/* Misbehaves on request, so that selftest.sh sees real kernel reports. */

#include <linux/bug.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

static bool warn;
module_param(warn, bool, 0);
MODULE_PARM_DESC(warn, "Warn when loaded");

static bool oops;
module_param(oops, bool, 0);
MODULE_PARM_DESC(oops, "Write through a null pointer when loaded");

static bool misuse;
module_param(misuse, bool, 0);
MODULE_PARM_DESC(misuse, "Make mistakes that only the debug kernel notices");

static bool leak;
module_param(leak, bool, 0);
MODULE_PARM_DESC(leak, "Lose some memory");

static int *nowhere;
static int sink;
static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void make_mistakes(void)
{
	int *block = kzalloc(sizeof(*block), GFP_KERNEL), *stale = block;
	int too_far = BITS_PER_LONG;

	/* First, since KASAN's report switches lockdep off. */
	lock_both(&first, &second);
	lock_both(&second, &first);

	/* The compiler would refuse what it can see through. */
	OPTIMIZER_HIDE_VAR(stale);
	OPTIMIZER_HIDE_VAR(too_far);
	kfree(block);
	WRITE_ONCE(sink, *stale);
	WRITE_ONCE(sink, 1 << too_far);

	preempt_disable();
	might_sleep();
	preempt_enable();
}

/* Many, since a stale copy of a pointer hides that block from kmemleak. */
static void lose_memory(void)
{
	int i;

	for (i = 0; i < 16; i++)
		WRITE_ONCE(sink, !kmemdup(&i, sizeof(i), GFP_KERNEL));
}

static int __init lab_fault_init(void)
{
	if (misuse)
		make_mistakes();
	if (leak)
		lose_memory();
	WARN_ON(warn);
	/* READ_ONCE() keeps the compiler from turning the store into a trap. */
	if (oops)
		WRITE_ONCE(*READ_ONCE(nowhere), 0);
	return 0;
}
module_init(lab_fault_init);

MODULE_DESCRIPTION("Provokes kernel reports in the rdmascope lab");
MODULE_LICENSE("GPL");
