// SPDX-License-Identifier: GPL-2.0
/*
 * Relays the daemon's aggregates, so that a netlink client needs only this
 * family. Rows are checked against the spec and then kept as they came.
 */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "stats.h"

#define RS_ROWS_MAX	SZ_128K

struct rs_row {
	u32 size;
	u8 attributes[];
};

static DEFINE_MUTEX(rs_stats_lock);
static DEFINE_XARRAY_FLAGS(rs_rows, XA_FLAGS_ACCOUNT);
static u32 rs_row_count;
static u32 rs_publisher;	/* a netlink port, or 0 */

#define RS_QUALITY_POLICY NLA_POLICY_MAX(NLA_U32, RDMASCOPE_QUALITY_ESTIMATED)

static const struct nla_policy rs_counter_policy[] = {
	[RDMASCOPE_A_COUNTER_NAME]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_COUNTER_TOTAL]		= { .type = NLA_U64 },
	[RDMASCOPE_A_COUNTER_RATE]		= { .type = NLA_U64 },
	[RDMASCOPE_A_COUNTER_QUALITY]		= RS_QUALITY_POLICY,
};

static const struct nla_policy rs_port_policy[] = {
	[RDMASCOPE_A_PORT_DEVICE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_PORT_PORT]			= { .type = NLA_U32 },
	[RDMASCOPE_A_PORT_DRIVER]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_PORT_STATE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_PORT_RATE_BPS]		= { .type = NLA_U64 },
	[RDMASCOPE_A_PORT_SAMPLES]		= { .type = NLA_U64 },
	[RDMASCOPE_A_PORT_COUNTER]		= NLA_POLICY_NESTED(rs_counter_policy),
	[RDMASCOPE_A_PORT_GAUGE]		= NLA_POLICY_NESTED(rs_counter_policy),
};

static const struct nla_policy rs_registrations_policy[] = {
	[RDMASCOPE_A_REGISTRATIONS_TOTAL]	= { .type = NLA_U64 },
	[RDMASCOPE_A_REGISTRATIONS_FAILED]	= { .type = NLA_U64 },
	[RDMASCOPE_A_REGISTRATIONS_LIVE]	= { .type = NLA_U64 },
	[RDMASCOPE_A_REGISTRATIONS_LIVE_BYTES]	= { .type = NLA_U64 },
	[RDMASCOPE_A_REGISTRATIONS_QUALITY]	= RS_QUALITY_POLICY,
	[RDMASCOPE_A_REGISTRATIONS_BY_MEMORY]	= { .type = NLA_BINARY },
	[RDMASCOPE_A_REGISTRATIONS_GPU_BYTES]	= { .type = NLA_U64 },
	[RDMASCOPE_A_REGISTRATIONS_INVALIDATED]	= { .type = NLA_U64 },
};

static const struct nla_policy rs_job_policy[] = {
	[RDMASCOPE_A_JOB_JOB]			= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_JOB_CGROUP]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_JOB_ACTIVE]		= { .type = NLA_FLAG },
	[RDMASCOPE_A_JOB_QPS]			= { .type = NLA_U32 },
	[RDMASCOPE_A_JOB_REGISTRATIONS]		= NLA_POLICY_NESTED(rs_registrations_policy),
	[RDMASCOPE_A_JOB_COUNTER]		= NLA_POLICY_NESTED(rs_counter_policy),
	[RDMASCOPE_A_JOB_SOURCE]		= { .type = NLA_NUL_STRING },
};

static const struct nla_policy rs_finding_policy[] = {
	[RDMASCOPE_A_FINDING_ID]		= { .type = NLA_U64 },
	[RDMASCOPE_A_FINDING_CAUSE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_DEVICE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_PORT]		= { .type = NLA_U32 },
	[RDMASCOPE_A_FINDING_ROLE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_CONFIDENCE]	= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_SEVERITY]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_DRAIN]		= { .type = NLA_FLAG },
	[RDMASCOPE_A_FINDING_SINCE_NS]		= { .type = NLA_U64 },
	[RDMASCOPE_A_FINDING_SUMMARY]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_VICTIM]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_SUSPECT]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_EVIDENCE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_ADVICE]		= { .type = NLA_NUL_STRING },
	[RDMASCOPE_A_FINDING_CONSEQUENCE_OF]	= { .type = NLA_U64 },
};

const struct nla_policy rs_stats_policy[RDMASCOPE_A_STATS_MAX + 1] = {
	[RDMASCOPE_A_STATS_ID]			= { .type = NLA_U32 },
	[RDMASCOPE_A_STATS_PORT]		= NLA_POLICY_NESTED(rs_port_policy),
	[RDMASCOPE_A_STATS_JOB]			= NLA_POLICY_NESTED(rs_job_policy),
	[RDMASCOPE_A_STATS_FINDING]		= NLA_POLICY_NESTED(rs_finding_policy),
};

static int rs_row_put(struct sk_buff *skb, const void *object)
{
	const struct rs_row *row = object;

	return nla_append(skb, row->size, row->attributes);
}

static void rs_row_announce(const struct rs_row *row)
{
	struct sk_buff *skb;

	if (!rs_has_listeners(RS_GROUP_STATS))
		return;

	skb = rs_notification_new(RDMASCOPE_CMD_STATS_NTF, row->size, GFP_KERNEL);
	if (!skb)
		return;
	rs_row_put(skb, row);
	rs_notify(skb, RS_GROUP_STATS);
}

/* Replaces a row, or removes it if @row is NULL. */
static int rs_row_store(struct genl_info *info, u32 id, struct rs_row *row)
{
	struct rs_row *old;

	if (rs_publisher && rs_publisher != info->snd_portid) {
		GENL_SET_ERR_MSG(info, "another socket already publishes");
		return -EBUSY;
	}
	if (row && rs_row_count == RS_ROWS_MAX && !xa_load(&rs_rows, id)) {
		GENL_SET_ERR_MSG(info, "too many rows");
		return -ENOSPC;
	}

	old = xa_store(&rs_rows, id, row, GFP_KERNEL);
	if (xa_is_err(old))
		return xa_err(old);

	WRITE_ONCE(rs_publisher, info->snd_portid);
	rs_row_count += !!row - !!old;
	kfree(old);
	return 0;
}

int rs_stats_set(struct sk_buff *request, struct genl_info *info)
{
	bool keep = info->attrs[RDMASCOPE_A_STATS_PORT] || info->attrs[RDMASCOPE_A_STATS_JOB] ||
		    info->attrs[RDMASCOPE_A_STATS_FINDING];
	u32 size = genlmsg_len(info->genlhdr);
	struct rs_row *row;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RDMASCOPE_A_STATS_ID))
		return -EINVAL;
	if (size > RDMASCOPE_ROW_SIZE) {
		GENL_SET_ERR_MSG(info, "the row is too large");
		return -E2BIG;
	}

	/* A request may end without padding, but in a dump the next row would then be lost. */
	row = kzalloc(struct_size(row, attributes, NLA_ALIGN(size)), GFP_KERNEL_ACCOUNT);
	if (!row)
		return -ENOMEM;
	row->size = NLA_ALIGN(size);
	memcpy(row->attributes, genlmsg_data(info->genlhdr), size);

	mutex_lock(&rs_stats_lock);
	err = rs_row_store(info, nla_get_u32(info->attrs[RDMASCOPE_A_STATS_ID]), keep ? row : NULL);
	if (!err)
		rs_row_announce(row);
	mutex_unlock(&rs_stats_lock);

	if (err || !keep)
		kfree(row);
	return err;
}

/* A row that did not fit an empty message would end the dump early. */
int rs_stats_dump_start(struct netlink_callback *cb)
{
	cb->min_dump_alloc = nlmsg_total_size(genlmsg_total_size(RDMASCOPE_ROW_SIZE));
	return 0;
}

int rs_stats_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rs_row *row;
	unsigned long id;

	mutex_lock(&rs_stats_lock);
	xa_for_each_start(&rs_rows, id, row, cb->args[0]) {
		if (rs_dump_row(skb, cb, rs_row_put, row))
			break;
		cb->args[0] = id + 1;
	}
	mutex_unlock(&rs_stats_lock);
	return skb->len;
}

/* With the daemon gone its figures would only grow stale, so they go too. */
void rs_stats_release(u32 portid)
{
	struct rs_row *row;
	unsigned long id;

	if (portid != READ_ONCE(rs_publisher))
		return;

	mutex_lock(&rs_stats_lock);
	xa_for_each(&rs_rows, id, row)
		kfree(row);
	xa_destroy(&rs_rows);
	rs_row_count = 0;
	WRITE_ONCE(rs_publisher, 0);
	mutex_unlock(&rs_stats_lock);
}

void rs_stats_exit(void)
{
	rs_stats_release(rs_publisher);
}
