/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records: the small, timestamped facts that sources hand to the model.
 * What a record points to is borrowed, and lasts only for that call.
 */
#ifndef RDMASCOPE_RECORD_H
#define RDMASCOPE_RECORD_H

#include <string.h>
#include <sys/types.h>

#include "model/job_name.h"
#include "probe/result.h"
#include "rdmascope.h"
#include "util.h"

#define DEVICE_NAME_SIZE 64
#define FUNCTION_NAME_SIZE 32
#define SERVICE_LEVELS 16
#define PORT_NUMBER_MAX 1024
#define GID_SIZE 16
#define PORT_GIDS_MAX 256
#define TRAFFIC_COUNT ((size_t)__RDMASCOPE_TRAFFIC_COUNT)
#define KIND_COUNT __RDMASCOPE_KIND_COUNT
#define LISTED_KINDS RDMASCOPE_KIND_BUFFER /* those before it are in RDMA netlink too */
#define MEMORY_COUNT ((size_t)__RDMASCOPE_MEMORY_COUNT)
#define GPU_UUID_SIZE 48
#define NO_LIMIT UINT64_MAX
#define QP_STATE_UNKNOWN UINT8_MAX

enum source {
	SOURCE_NONE,
	SOURCE_MODULE,
	SOURCE_RDMA_NETLINK,
	SOURCE_SYSFS
};

/* Where a counter lives, which decides the table that gives its name a meaning. */
enum counter_group {
	GROUP_HARDWARE, /* the driver's own: hw_counters/ */
	GROUP_PMA,	/* the performance management agent's: counters/ */
	GROUP_PACKETS,	/* the module's, from Soft-RoCE's packets */
	GROUP_DEVICE,	/* the driver's own, for the whole device */
	GROUP_ETHTOOL,	/* those of the port's network interface */
	GROUP_PCI,	/* the PCI function's error counts */
	GROUP_COUNT
};

/* What can fail to be read. The first ones are the module's enum rdmascope_read. */
enum part {
	PART_HARDWARE = RDMASCOPE_READ_HARDWARE,
	PART_DEVICE = RDMASCOPE_READ_DEVICE,
	PART_PMA_EXTENDED = RDMASCOPE_READ_PMA_EXTENDED,
	PART_PMA = RDMASCOPE_READ_PMA,
	PART_CONGESTION_SETTINGS = RDMASCOPE_READ_CONGESTION_SETTINGS,
	PART_CONGESTION_LOG = RDMASCOPE_READ_CONGESTION_LOG,
	PART_ETHTOOL,
	PART_DCQCN,
	PART_BINDING,
	PART_COUNT
};

struct reading {
	const char *name;
	uint64_t value;
	enum counter_group group;
	uint32_t member; /* tells a bond's interfaces apart */
	uint64_t time_ns;
	bool partial;
};

struct device_record {
	char name[DEVICE_NAME_SIZE];
	char bound_driver[DEVICE_NAME_SIZE]; /* these are empty if the source cannot tell */
	char function[FUNCTION_NAME_SIZE];   /* its PCI address */
	char physical_function[FUNCTION_NAME_SIZE];
	uint32_t driver_id; /* enum rdma_driver_id, where 0 is unknown */
	uint32_t first_port;
	uint32_t last_port;
	uint32_t netns; /* an inode number, or 0 if it is in ours */
	bool is_virtual;
	bool has_device_counters;
};

static inline size_t port_count_of(const struct device_record *identity)
{
	uint32_t last = MIN(identity->last_port, PORT_NUMBER_MAX);

	return last >= identity->first_port ? last - identity->first_port + 1 : 0;
}

struct gid {
	uint8_t bytes[GID_SIZE];
};

/* An empty string or a zero is unknown. */
struct port_state {
	char state[16];
	char link_layer[16];
	char netdev[64]; /* or a bond's members, between commas */
	uint64_t rate_bps;
	uint32_t lid;
	struct gid *gids; /* its own addresses, on Ethernet */
	size_t gid_count;
};

static inline bool has_gid(const struct port_state *state, const uint8_t *gid)
{
	for (size_t i = 0; i < state->gid_count; i++)
		if (!memcmp(state->gids[i].bytes, gid, GID_SIZE))
			return true;
	return false;
}

struct sample_record {
	enum source source; /* SOURCE_NONE if it only adds to the port's regular samples */
	uint32_t epoch;	    /* changes when the module is reloaded */
	uint32_t skipped;
	uint64_t interval_ns; /* until the next one is due */
	const struct reading *readings;
	size_t count;
};

struct read_error {
	enum part part;
	int error; /* 0 once it can be read again */
};

/* Speeds in MT/s. A zero is unknown. */
struct pcie_link {
	uint32_t speed, max_speed;
	uint32_t width, max_width;
};

/* An InfiniBand adapter's CACongestionSetting. */
struct congestion_settings {
	bool per_service_level; /* and not per QP */
	uint16_t control_map;
	struct service_level {
		uint16_t ccti_timer;
		uint8_t ccti_increase;
		uint8_t trigger_threshold;
		uint8_t ccti_min;
	} levels[SERVICE_LEVELS];
};

/* An entry of an InfiniBand adapter's CongestionLog. */
struct throttle_record {
	uint32_t qp;
	uint32_t remote_qpn;
	uint32_t remote_lid;
	uint8_t service_level;
	bool fresh;	   /* it was not there at the previous read */
	bool time_certain; /* the adapter's clock cannot have wrapped since */
};

/* Totals since the module was loaded. */
struct owner_totals {
	uint64_t registered;
	uint64_t reregistered;
	uint64_t failed;
	uint64_t invalidated;
	uint64_t by_memory[MEMORY_COUNT];
	uint64_t traffic[TRAFFIC_COUNT];
};

struct owner_record {
	uint64_t id;
	uid_t uid;
	const char *cgroup;
	uint64_t active_ns;
	int last_error;
	bool partial;
	struct owner_totals totals;
};

/* Of a dma-buf or of peer memory. A zero is unknown. */
struct backing_facts {
	uint64_t size;
	uint32_t page_size;
	uint32_t invalidations;
	uint32_t remaps;
	uint8_t mapping; /* enum rdmascope_mapping */
	bool data_direct;
};

/* What the model makes of the evidence. */
struct refusal {
	uint64_t limit; /* the figures behind the first cause, or NO_LIMIT */
	union {
		uint64_t used;
		uint64_t handle_limit; /* of the rdma cgroup, whose objects are all in use */
	};
	uint16_t causes; /* a bit for each enum refusal_cause that remains */
	uint16_t gpu_error;
	uint8_t stage; /* enum rdmascope_stage */
	bool peer_asked;
};

/* Of a region or a buffer. */
struct region_facts {
	uint64_t length;
	uint64_t duration_ns;
	uint32_t access;
	uint8_t method; /* enum rdmascope_method; the access is unknown without it */
	uint8_t memory; /* enum rdmascope_memory */

	/* The model's own numbers, which it fills in. 0 is none. */
	uint8_t exporter;
	uint8_t gpu;

	union {
		struct backing_facts backing;
		struct refusal refusal; /* if it has no number */
	};
};

/* A packet sequence number, and when it had that value. */
struct psn {
	uint64_t time_ns; /* 0 if it is unknown */
	uint32_t value;
} __attribute__((packed, aligned(4)));

enum {
	PSN_SEND,
	PSN_RECEIVE,
	PSN_DIRECTIONS
};

struct qp_facts {
	struct psn psns[PSN_DIRECTIONS];
	uint8_t remote_gid[GID_SIZE];
	uint32_t remote_qpn;
	uint32_t remote_lid;
	uint32_t type;
	uint16_t port;
	uint8_t state;
};

/* What is known of a resource. There is no place here for a key or an address. */
struct resource_facts {
	uint64_t created_ns; /* 0 if nobody saw it happen */
	uint32_t number;
	pid_t pid;
	uint16_t error;
	uint8_t kind; /* enum rdmascope_kind */
	bool numbered;
	char comm[RDMASCOPE_COMM_SIZE];
	union {
		struct region_facts mr;
		struct qp_facts qp;
	};
};

/* What tells whose memory a dma-buf or peer memory is. Any of it may be empty. */
struct origin {
	const char *exporter;
	char gpu_uuid[GPU_UUID_SIZE];
	char gpu_address[FUNCTION_NAME_SIZE]; /* what a recording has in place of the window */
	uint64_t window;		      /* physical, and somewhere in a BAR */
};

/* The state of things when a registration was refused. */
struct evidence {
	enum rdmascope_stage stage;
	enum rdmascope_range range;
	uint64_t memlock_limit; /* the limits may be NO_LIMIT */
	uint64_t cgroup_objects;
	uint64_t cgroup_handles;
	uint64_t pinned;
	uint64_t wanted;
	int gpu_error;
	bool peer_asked;
	bool no_dmabuf;
};

static inline bool is_memory(const struct resource_facts *facts)
{
	return facts->kind == RDMASCOPE_KIND_MR || facts->kind == RDMASCOPE_KIND_BUFFER;
}

struct resource_record {
	struct resource_facts facts;
	const struct origin *origin;	 /* NULL for host memory */
	const struct evidence *evidence; /* NULL unless it was refused */
	const uint64_t *traffic;	 /* NULL unless its packets are counted */

	/* From the module an owner's id, or 0 if it has only the number. */
	uint64_t owner;
	/* From RDMA netlink one of the two special owners, or else these. */
	uid_t uid;
	const char *cgroup;
};

/* A QP as its driver reports it now. */
struct psn_record {
	uint32_t qp;
	uint32_t remote_qpn;
	uint32_t values[PSN_DIRECTIONS];
};

/* Hardware counters that are bound to some QPs. */
struct counter_set_record {
	uint32_t id;
	const uint32_t *qps;
	size_t qp_count;
	const struct reading *readings;
	size_t count;
};

/* What the device's IPoIB interfaces have carried, by our own counters. */
struct ipoib_record {
	uint64_t totals[TRAFFIC_COUNT];
};

struct async_record {
	uint32_t qp;
	uint32_t code;
};

struct hook {
	char name[64];
	char module[32];
	enum rdmascope_hook_state state;
	int error;
	uint64_t missed;
};

struct module_record {
	bool loaded;
	int error; /* why a loaded module cannot be used */
	char version[32];
	uint64_t untracked;
	bool tracing_off; /* kernel.ftrace_enabled=0, which silences every hook */
	struct hook *hooks;
	size_t hook_count;
};

/* A process that has memory on a GPU. */
struct gpu_user {
	pid_t pid;
	uid_t uid;
	char cgroup[RDMASCOPE_CGROUP_SIZE]; /* empty if it is gone or hidden */
};

/* What a GPU's driver says of it. An empty string or a zero total is unknown. */
struct gpu_reading {
	char address[FUNCTION_NAME_SIZE];
	char uuid[GPU_UUID_SIZE];
	char name[96];
	int index; /* as nvidia-smi numbers it, or -1 */
	bool is_consumer_model;
	bool users_known;
	uint64_t bar1_total;
	uint64_t bar1_used;
	size_t user_count;
};

struct gpu_record {
	struct gpu_reading reading;
	const struct gpu_user *users;
};

/* Comes before each round of readings. */
struct gpu_drivers_record {
	uint64_t interval_ns; /* until the next round, if there is one */
	bool nvidia_loaded;
	bool nvidia_open; /* only the open kernel modules export dma-bufs */
	bool nvidia_peermem;
	char nvml_error[128];
};

struct trace_record {
	uid_t uid;
	const char *cgroup;
	const struct trace_report *report;
};

enum record_type {
	RECORD_TICK,   /* time has passed; about once a second */
	RECORD_DEVICE, /* a device is there, perhaps under a new name */
	RECORD_DEVICE_GONE,
	RECORD_PCIE_LINK,
	RECORD_TOPOLOGY,
	RECORD_GPU_DRIVERS,
	RECORD_GPU,
	RECORD_TRACE, /* a job's own account of its requests */
	RECORD_CALIBRATION,
	RECORD_POD,

	/* About one port. */
	RECORD_PORT_STATE,
	RECORD_SAMPLE,
	RECORD_READ_ERROR,
	RECORD_DCQCN, /* the settings, as a sample's readings */
	RECORD_CONGESTION_SETTINGS,
	RECORD_THROTTLED,
	RECORD_PORT_ASYNC,
	RECORD_PROBE,
	RECORD_PORT_EXTRAS,

	/* From the module. */
	RECORD_MODULE,
	RECORD_OWNER,
	RECORD_OWNER_GONE,
	RECORD_CREATE,
	RECORD_MODIFY,
	RECORD_RELEASE,
	RECORD_INVALIDATE,
	RECORD_REMAP,
	RECORD_TRACKED, /* a resource as it is now, which is no event */
	RECORD_QP_ASYNC,
	RECORD_CGROUP_LIMIT,
	RECORD_EVENTS_LOST,
	RECORD_SAMPLES_LOST,
	RECORD_TABLE_BEGIN, /* every owner and resource follows; */
	RECORD_TABLE_END,   /* those that did not are gone */

	/* From RDMA netlink, for one device. */
	RECORD_LISTING_BEGIN,
	RECORD_LISTED,
	RECORD_UNLISTED, /* confirmed to be gone */
	RECORD_LISTING_END,

	/* One round of evidence on whose traffic a device carries. */
	RECORD_CLAIMS_BEGIN,
	RECORD_COUNTER_SET,
	RECORD_PSN,
	RECORD_IPOIB,
	RECORD_CLAIMS_END,
};

struct record {
	enum record_type type;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t device;  /* the kernel's index */
	uint32_t port;
	union {
		struct device_record identity;
		struct port_state state;
		const struct port_extras *extras;
		struct sample_record sample;
		struct read_error read;
		struct pcie_link pcie;
		const struct topology_record *topology;
		struct congestion_settings congestion;
		struct throttle_record throttled;
		struct gpu_drivers_record gpu_drivers;
		struct gpu_record gpu;
		struct owner_record owner;
		struct resource_record resource;
		struct async_record async;
		struct module_record module;
		struct trace_record trace;
		struct pod_record pod;
		struct counter_set_record counter_set;
		struct psn_record psn;
		struct ipoib_record ipoib;
		uint64_t next_round_ns; /* the earliest that there can be another */
		struct probe_record probe;
		const struct calibration *calibration;
		uint64_t lost;
		int error;
	};
};

#endif
