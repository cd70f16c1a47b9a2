/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels is here, found by feature and never by version.
 *
 * RS_HAVE_* come from the compile tests in scripts/kernel-features. What stands in
 * for a missing feature does not compile where the feature exists, so a wrong
 * answer stops the build.
 */
#ifndef RS_COMPAT_H
#define RS_COMPAT_H

#include <linux/ftrace.h>
#include <linux/hrtimer.h>
#include <net/genetlink.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

#include "rs_features.h"

/* OFED's ib_verbs.h brings in this macro. Its structures have other offsets than the kernel's. */
#if defined(LINUX_BACKPORT) && !defined(RDMA_STACK_OFED)
#error "OFED's headers with the kernel's own symbols: choose the stack with RDMA_STACK alone"
#endif

#if !IS_ENABLED(CONFIG_KRETPROBES) || !IS_ENABLED(CONFIG_DYNAMIC_FTRACE)
#error "rdmascope needs CONFIG_KRETPROBES and CONFIG_DYNAMIC_FTRACE"
#endif

/* A kretprobe's handlers run with preemption off, and there rs_lock and kmalloc() sleep. */
#if IS_ENABLED(CONFIG_PREEMPT_RT)
#error "rdmascope does not support CONFIG_PREEMPT_RT: run the daemon without the module"
#endif

#if !IS_ENABLED(CONFIG_CGROUPS)
#error "rdmascope needs CONFIG_CGROUPS"
#endif

/*
 * Without this any user could listen to every tenant's events. Groups got their
 * flags together with the check, which at first used an operation's flag.
 */
#ifdef GENL_MCAST_CAP_NET_ADMIN
#define RS_GROUP_NEEDS_ADMIN GENL_MCAST_CAP_NET_ADMIN
#else
#define RS_GROUP_NEEDS_ADMIN GENL_UNS_ADMIN_PERM
#endif

#ifndef GENL_REQ_ATTR_CHECK
static inline bool rs_attribute_missing(const struct genl_info *info, int type)
{
	if (!info->attrs[type])
		NL_SET_ERR_MSG(info->extack, "a required attribute is missing");
	return !info->attrs[type];
}

#define GENL_REQ_ATTR_CHECK rs_attribute_missing
#endif

/* "ftrace: abstract DYNAMIC_FTRACE_WITH_ARGS accesses" made saving all registers needless. */
#if defined(ftrace_regs_get_argument) && IS_ENABLED(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS)
#define RS_FTRACE_FLAGS 0
#define rs_entry_arg(fregs, n) ftrace_regs_get_argument(fregs, n)
#else
#define RS_FTRACE_FLAGS FTRACE_OPS_FL_SAVE_REGS
#define rs_entry_arg(fregs, n) regs_get_kernel_argument(ftrace_get_regs(fregs), n)
#endif

/*
 * 5.15 declares this but does not export it, which no compile test can see.
 * Emptying the filter of an unregistered ftrace_ops frees it too, in every kernel.
 */
#define ftrace_free_filter(ops) ftrace_set_filter(ops, NULL, 0, true)

#if !RS_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Descriptors came with optional counters, whose bitmap needs a function to free it. */
#if RS_HAVE_STAT_DESCS
static inline const char *rs_stat_name(const struct rdma_hw_stats *stats, int index)
{
	return stats->descs[index].name;
}

static inline bool rs_stat_is_optional(const struct rdma_hw_stats *stats, int index)
{
	return stats->descs[index].flags & IB_STAT_FLAG_OPTIONAL;
}
#else
static inline const char *rs_stat_name(const struct rdma_hw_stats *stats, int index)
{
	return stats->names[index];
}

static inline bool rs_stat_is_optional(const struct rdma_hw_stats *stats, int index)
{
	return false;
}

static inline void rdma_free_hw_stats_struct(struct rdma_hw_stats *stats)
{
	kfree(stats);
}
#endif

/* The list that the NIC uses. */
static inline struct scatterlist *rs_umem_sgl(const struct ib_umem *umem)
{
#if RS_HAVE_UMEM_SGT_APPEND
	return umem->sgt_append.sgt.sgl;
#else
	return umem->sg_head.sgl;
#endif
}

/* A core without the bit cannot pin a dma-buf at all. */
static inline bool rs_dmabuf_is_pinned(const struct ib_umem_dmabuf *dmabuf)
{
#if RS_HAVE_DMABUF_PINNED
	return dmabuf->pinned;
#else
	static_assert(sizeof(*dmabuf) == offsetofend(struct ib_umem_dmabuf, private));

	return false;
#endif
}

/*
 * Hooks take arguments by position, which no compiler checks. Only what follows
 * the access flags has ever changed in the drivers' operations.
 */
struct ib_dmah;

#define RS_OP_TAKES(op, ...) \
	__same_type(((struct ib_device *)NULL)->ops.op, struct ib_mr *(*)(__VA_ARGS__))

#define RS_OP_STARTS_WITH(op, ...)						\
	(RS_OP_TAKES(op, __VA_ARGS__, struct ib_udata *) ||			\
	 RS_OP_TAKES(op, __VA_ARGS__, struct uverbs_attr_bundle *) ||		\
	 RS_OP_TAKES(op, __VA_ARGS__, struct ib_dmah *, struct ib_udata *) ||	\
	 RS_OP_TAKES(op, __VA_ARGS__, struct ib_dmah *, struct uverbs_attr_bundle *))

static_assert(RS_OP_STARTS_WITH(reg_user_mr, struct ib_pd *, u64, u64, u64, int),
	      "the hook on reg_user_mr does not know this prototype");
static_assert(RS_OP_STARTS_WITH(reg_user_mr_dmabuf, struct ib_pd *, u64, u64, u64, int, int),
	      "the hook on reg_user_mr_dmabuf does not know this prototype");
static_assert(RS_OP_STARTS_WITH(rereg_user_mr, struct ib_mr *, int, u64, u64, u64, int,
				struct ib_pd *),
	      "the hook on rereg_user_mr does not know this prototype");

/* The same for the hooked functions that the core's public headers declare. */
#define RS_ASSERT_PROTOTYPE(result, function, ...)				\
	static_assert(__same_type(function, result(__VA_ARGS__)),		\
		      "the hook on " #function " does not know this prototype")

RS_ASSERT_PROTOTYPE(int, ib_dereg_mr_user, struct ib_mr *, struct ib_udata *);
RS_ASSERT_PROTOTYPE(int, ib_destroy_qp_user, struct ib_qp *, struct ib_udata *);
RS_ASSERT_PROTOTYPE(int, ib_modify_qp, struct ib_qp *, struct ib_qp_attr *, int);
RS_ASSERT_PROTOTYPE(int, ib_modify_qp_with_udata, struct ib_qp *, struct ib_qp_attr *, int,
		    struct ib_udata *);
RS_ASSERT_PROTOTYPE(int, ib_umem_dmabuf_map_pages, struct ib_umem_dmabuf *);
RS_ASSERT_PROTOTYPE(void, ib_umem_dmabuf_unmap_pages, struct ib_umem_dmabuf *);
RS_ASSERT_PROTOTYPE(void, ib_umem_dmabuf_release, struct ib_umem_dmabuf *);

#endif
