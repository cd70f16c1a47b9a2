// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family, and the helpers that its messages share. */
#include <linux/module.h>

#include "device.h"
#include "event.h"
#include "hook.h"
#include "netlink.h"
#include "owner.h"
#include "resource.h"
#include "sampler.h"
#include "stats.h"

#define RS_STATUS_SIZE SZ_8K

static struct genl_family rs_family;

int rs_put_nest(struct sk_buff *skb, int type, rs_put_fn put, const void *object)
{
	struct nlattr *nest = rs_nest_start(skb, type);

	if (!nest || put(skb, object)) {
		nla_nest_cancel(skb, nest);
		return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

int rs_dump_row(struct sk_buff *skb, struct netlink_callback *cb, rs_put_fn put,
		const void *object)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				   &rs_family, NLM_F_MULTI, request->cmd);

	if (!header || put(skb, object)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

int rs_reply(struct genl_info *info, size_t size, rs_put_fn put, const void *object)
{
	struct sk_buff *skb = genlmsg_new(size, GFP_KERNEL);
	void *header;
	int err;

	if (!skb)
		return -ENOMEM;

	header = genlmsg_put_reply(skb, info, &rs_family, 0, info->genlhdr->cmd);
	err = header ? put(skb, object) : -EMSGSIZE;
	if (err) {
		nlmsg_free(skb);
		return err < 0 ? err : -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

bool rs_has_listeners(enum rs_group group)
{
	/* Hooks run before the family is registered, when its groups have no numbers yet. */
	return READ_ONCE(rs_family.mcgrp_offset) && genl_has_listeners(&rs_family, &init_net, group);
}

struct sk_buff *rs_notification_new(u8 command, size_t size, gfp_t gfp)
{
	struct sk_buff *skb = genlmsg_new(size, gfp);

	/* genlmsg_new() has made room for this header. */
	if (skb)
		genlmsg_put(skb, 0, 0, &rs_family, 0, command);
	return skb;
}

/* Consumes the message. A listener with no room for it gets ENOBUFS from its own socket. */
void rs_notify(struct sk_buff *skb, enum rs_group group)
{
	nlmsg_end(skb, (struct nlmsghdr *)skb->data);
	genlmsg_multicast(&rs_family, skb, 0, group, GFP_KERNEL);
}

static int rs_status_put(struct sk_buff *skb, const void *event_seq)
{
	return nla_put_string(skb, RDMASCOPE_A_STATUS_VERSION, RDMASCOPE_VERSION) ||
	       rs_put_u64(skb, RDMASCOPE_A_STATUS_EVENT_SEQ, *(const u64 *)event_seq) ||
	       rs_put_u64(skb, RDMASCOPE_A_STATUS_UNTRACKED, rs_resources_untracked()) ||
	       rs_hooks_put(skb);
}

static int rs_status_get(struct sk_buff *skb, struct genl_info *info)
{
	u64 event_seq = rs_events_flush();

	return rs_reply(info, RS_STATUS_SIZE, rs_status_put, &event_seq);
}

static const struct nla_policy rs_names_policy[] = {
	[RDMASCOPE_A_SAMPLER_DEVICE]		= { .type = NLA_U32 },
	[RDMASCOPE_A_SAMPLER_PORT]		= { .type = NLA_U32 },
};

static const struct nla_policy rs_sampler_policy[] = {
	[RDMASCOPE_A_SAMPLER_DEVICE]		= { .type = NLA_U32 },
	[RDMASCOPE_A_SAMPLER_INTERVAL_US]	= { .type = NLA_U32 },
	[RDMASCOPE_A_SAMPLER_READS]		= { .type = NLA_BINARY },
};

static const struct nla_policy rs_congestion_policy[] = {
	[RDMASCOPE_A_SAMPLER_DEVICE]		= { .type = NLA_U32 },
	[RDMASCOPE_A_SAMPLER_ONCE]		= NLA_POLICY_MASK(NLA_U32, RS_CONGESTION_READS),
	[RDMASCOPE_A_SAMPLER_CONGESTION_KEY]	= { .type = NLA_U64 },
};

#define RS_OP(name) .cmd = RDMASCOPE_CMD_##name, .flags = GENL_ADMIN_PERM

static const struct genl_ops rs_ops[] = {
	{ RS_OP(STATUS_GET), .doit = rs_status_get },
	{ RS_OP(DEVICE_GET), .dumpit = rs_devices_dump },
	{ RS_OP(OWNER_GET), .dumpit = rs_owners_dump },
	{ RS_OP(RESOURCE_GET), .dumpit = rs_resources_dump },
	{ RS_OP(NAMES_GET), .doit = rs_sampler_names_get,
	  .policy = rs_names_policy, .maxattr = ARRAY_SIZE(rs_names_policy) - 1 },
	{ RS_OP(SAMPLER_SET), .doit = rs_sampler_set,
	  .policy = rs_sampler_policy, .maxattr = ARRAY_SIZE(rs_sampler_policy) - 1 },
	{ RS_OP(CONGESTION_REQUEST), .doit = rs_sampler_congestion_request,
	  .policy = rs_congestion_policy, .maxattr = ARRAY_SIZE(rs_congestion_policy) - 1 },
	{ RS_OP(STATS_SET), .doit = rs_stats_set,
	  .policy = rs_stats_policy, .maxattr = RDMASCOPE_A_STATS_MAX },
	{ RS_OP(STATS_GET), .start = rs_stats_dump_start, .dumpit = rs_stats_dump },
};

static const struct genl_multicast_group rs_groups[] = {
	[RS_GROUP_EVENTS]  = { .name = RDMASCOPE_MCGRP_EVENTS,  .flags = RS_GROUP_NEEDS_ADMIN },
	[RS_GROUP_SAMPLES] = { .name = RDMASCOPE_MCGRP_SAMPLES, .flags = RS_GROUP_NEEDS_ADMIN },
	[RS_GROUP_STATS]   = { .name = RDMASCOPE_MCGRP_STATS,   .flags = RS_GROUP_NEEDS_ADMIN },
};

/* Not netnsok: the module sees the devices and the tenants of every namespace. */
static struct genl_family rs_family __ro_after_init = {
	.name = RDMASCOPE_FAMILY_NAME,
	.version = RDMASCOPE_FAMILY_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.ops = rs_ops,
	.n_ops = ARRAY_SIZE(rs_ops),
	.mcgrps = rs_groups,
	.n_mcgrps = ARRAY_SIZE(rs_groups),
};

/* What a socket asked for ends with it. This runs in close(), so it waits for no driver. */
static int rs_socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC &&
	    net_eq(socket->net, &init_net)) {
		rs_samplers_release(socket->portid);
		rs_stats_release(socket->portid);
	}
	return NOTIFY_DONE;
}

static struct notifier_block rs_socket_notifier = { .notifier_call = rs_socket_event };

int rs_netlink_init(void)
{
	int err = netlink_register_notifier(&rs_socket_notifier);

	if (err)
		return err;

	err = genl_register_family(&rs_family);
	if (err)
		netlink_unregister_notifier(&rs_socket_notifier);
	return err;
}

void rs_netlink_exit(void)
{
	genl_unregister_family(&rs_family);
	netlink_unregister_notifier(&rs_socket_notifier);
	rs_stats_exit();
}
