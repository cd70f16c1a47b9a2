/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RS_NETLINK_H
#define RS_NETLINK_H

#include "compat.h"
#include "rdmascope.h"

enum rs_group { RS_GROUP_EVENTS, RS_GROUP_SAMPLES, RS_GROUP_STATS };

/* Writes an object's attributes. Nonzero means that the message had no room. */
typedef int (*rs_put_fn)(struct sk_buff *skb, const void *object);

/*
 * nla_put() for a size that is constant and needs no padding. Its calls to
 * skb_put(), memset() and memcpy() were a quarter of what we add to a registration.
 */
static __always_inline struct nlattr *rs_put_fixed(struct sk_buff *skb, int type, const void *value,
						   size_t size)
{
	struct nlattr *attribute;

	BUILD_BUG_ON(size != NLA_ALIGN(size));
	if (skb_tailroom(skb) < nla_attr_size(size))
		return NULL;

	attribute = __skb_put(skb, nla_attr_size(size));
	*attribute = (struct nlattr){ .nla_len = nla_attr_size(size), .nla_type = type };
	memcpy(nla_data(attribute), value, size);
	return attribute;
}

static inline struct nlattr *rs_nest_start(struct sk_buff *skb, int type)
{
	return rs_put_fixed(skb, type | NLA_F_NESTED, "", 0);
}

static inline int rs_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return rs_put_fixed(skb, type, &value, sizeof(value)) ? 0 : -EMSGSIZE;
}

/* Every attribute set with 64-bit values starts with its padding. */
static inline int rs_put_u64(struct sk_buff *skb, int type, u64 value)
{
	if (!nla_need_padding_for_64bit(skb))
		return rs_put_fixed(skb, type, &value, sizeof(value)) ? 0 : -EMSGSIZE;
	return nla_put_u64_64bit(skb, type, value, RDMASCOPE_A_EVENT_PAD);
}

static inline int rs_put_nonzero(struct sk_buff *skb, int type, u32 value)
{
	return value ? rs_put_u32(skb, type, value) : 0;
}

int rs_put_nest(struct sk_buff *skb, int type, rs_put_fn put, const void *object);
int rs_dump_row(struct sk_buff *skb, struct netlink_callback *cb, rs_put_fn put,
		const void *object);
int rs_reply(struct genl_info *info, size_t size, rs_put_fn put, const void *object);

bool rs_has_listeners(enum rs_group group);
struct sk_buff *rs_notification_new(u8 command, size_t size, gfp_t gfp);
void rs_notify(struct sk_buff *skb, enum rs_group group);

int rs_netlink_init(void);
void rs_netlink_exit(void);

#endif
