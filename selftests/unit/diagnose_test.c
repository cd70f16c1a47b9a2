// SPDX-License-Identifier: GPL-2.0
/* Verdicts under simulated time, from the counters that an mlx5 port would show. */
#include "kselftest_harness.h"

#include "diagnose/rule.h"

#define DEVICE 3
#define TWIN 4
#define OWNER 10
#define UID 1000
#define LINK_BPS UINT64_C(100000000000)
#define PACKET_BYTES 4096

enum input {
	TX_WORDS,
	RX_WORDS,
	TX_PACKETS,
	RX_PACKETS,
	WAITS,
	SYMBOL_ERRORS,
	DAMAGED,
	GAPS,
	TIMEOUTS,
	OBEYED,
	IGNORED,
	MARKS,
	ANSWERS,
	CRC_ERRORS, /* this and the rest are Ethernet's */
	PAUSED_US,
	PAUSING_US,
	STALL_PERCENT,
	INPUTS
};

static const struct reading inputs[INPUTS] = {
	{ "port_xmit_data", .group = GROUP_PMA },
	{ "port_rcv_data", .group = GROUP_PMA },
	{ "port_xmit_packets", .group = GROUP_PMA },
	{ "port_rcv_packets", .group = GROUP_PMA },
	{ "port_xmit_wait", .group = GROUP_PMA },
	{ "symbol_error", .group = GROUP_PMA },
	{ "port_rcv_errors", .group = GROUP_PMA },
	{ "packet_seq_err" },
	{ "local_ack_timeout_err" },
	{ "rp_cnp_handled" },
	{ "rp_cnp_ignored" },
	{ "np_ecn_marked_roce_packets" },
	{ "np_cnp_sent" },
	{ "rx_crc_errors_phy", .group = GROUP_ETHTOOL },
	{ "rx_prio3_pause_duration", .group = GROUP_ETHTOOL },
	{ "tx_prio3_pause_duration", .group = GROUP_ETHTOOL },
	{ "outbound_pci_stalled_wr", .group = GROUP_ETHTOOL },
};

FIXTURE(node)
{
	struct model model;
	uint64_t now_ns;
	uint64_t values[INPUTS], rates[INPUTS];
	bool infiniband, unread, has_twin;
};

typedef FIXTURE_DATA(node) node_t;

static void apply(node_t *self, struct record record)
{
	record.time_ns = self->now_ns;
	record.device = record.device ?: DEVICE;
	record.port = 1;
	model_apply(&self->model, &record);
}

static void set_state_of(node_t *self, uint32_t device, const char *state)
{
	struct record record = { .type = RECORD_PORT_STATE,
				 .device = device,
				 .state.rate_bps = LINK_BPS };

	snprintf(record.state.state, sizeof(record.state.state), "%s", state);
	snprintf(record.state.link_layer, sizeof(record.state.link_layer), "%s",
		 self->infiniband ? "InfiniBand" : "Ethernet");
	apply(self, record);
}

static void set_state(node_t *self, const char *state)
{
	set_state_of(self, DEVICE, state);
}

/* A second rail, which sends at 96% of its link. */
static void sample_twin(node_t *self)
{
	struct reading readings[] = { inputs[TX_WORDS], inputs[TX_PACKETS], inputs[RX_PACKETS] };

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		readings[i].time_ns = self->now_ns;
		readings[i].value = self->now_ns * 3 / (i ? PACKET_BYTES / 4 : 1);
	}
	apply(self,
	      (struct record){ .type = RECORD_SAMPLE,
			       .device = TWIN,
			       .sample = { SOURCE_SYSFS, .interval_ns = NS_PER_SEC,
					   .readings = readings, .count = ARRAY_SIZE(readings) } });
}

static void pass(node_t *self, unsigned int seconds)
{
	struct reading readings[INPUTS];

	while (seconds--) {
		self->now_ns += NS_PER_SEC;
		for (size_t i = 0; i < INPUTS; i++) {
			self->values[i] += self->rates[i];
			readings[i] = inputs[i];
			readings[i].value = self->values[i];
			readings[i].time_ns = self->now_ns;
		}
		readings[WAITS].value = MIN(self->values[WAITS], UINT32_MAX);
		readings[DAMAGED].value = MIN(self->values[DAMAGED], UINT16_MAX);
		readings[GAPS].value &= UINT32_MAX;
		if (!self->unread)
			apply(self,
			      (struct record){ .type = RECORD_SAMPLE,
					       .sample = { SOURCE_SYSFS, .interval_ns = NS_PER_SEC,
							   .readings = readings,
							   .count = self->infiniband ? CRC_ERRORS :
										       INPUTS } });
		if (self->has_twin)
			sample_twin(self);
		apply(self, (struct record){ .type = RECORD_TICK });
	}
}

/* In percent of the link. */
static void carry(node_t *self, unsigned int out, unsigned int in)
{
	self->rates[TX_WORDS] = LINK_BPS / 100 * out / 32;
	self->rates[RX_WORDS] = LINK_BPS / 100 * in / 32;
	self->rates[TX_PACKETS] = self->rates[TX_WORDS] * 4 / PACKET_BYTES;
	self->rates[RX_PACKETS] = self->rates[RX_WORDS] * 4 / PACKET_BYTES;
}

static void hold_qp(node_t *self, uint32_t device, enum record_type type)
{
	apply(self, (struct record){ .type = type,
				     .device = device,
				     .resource = { .owner = OWNER,
						   .facts = { .kind = RDMASCOPE_KIND_QP,
							      .number = 7,
							      .numbered = true,
							      .created_ns = 1,
							      .qp = { .type = 2, .port = 1 } } } });
}

static void add_device(node_t *self, uint32_t device, const char *state)
{
	apply(self, (struct record){
			    .type = RECORD_DEVICE,
			    .device = device,
			    .identity = { "hca", "mlx5_core", .first_port = 1, .last_port = 1 } });
	apply(self, (struct record){ .type = RECORD_LISTING_BEGIN, .device = device });
	apply(self, (struct record){ .type = RECORD_LISTING_END, .device = device });
	set_state_of(self, device, state);
	hold_qp(self, device, RECORD_CREATE);
}

static void use_infiniband(node_t *self, bool controlled)
{
	self->infiniband = true;
	set_state(self, "ACTIVE");
	apply(self, (struct record){ .type = RECORD_CONGESTION_SETTINGS,
				     .congestion.levels[0].ccti_increase = controlled });
	pass(self, 10);
}

static const struct finding *first(node_t *self)
{
	static const struct finding none = { .cause = CAUSE_COUNT };
	const struct diagnosis *diagnosis = &self->model.diagnosis;

	return diagnosis->open_count ? diagnosis->incidents[0]->finding : &none;
}

static unsigned int count_events(node_t *self, enum event_type type)
{
	const struct event_log *log = &self->model.events;
	unsigned int count = 0;

	for (uint64_t number = log->oldest; number < log->next; number++)
		count += event_at(log, number)->type == type;
	return count;
}

#define EXPECT_HEALTH(health) EXPECT_EQ(HEALTH_##health, diagnosis_health(&self->model))
#define EXPECT_FIRST(its_cause, its_role)                         \
	do {                                                      \
		EXPECT_EQ(CAUSE_##its_cause, first(self)->cause); \
		EXPECT_EQ(ROLE_##its_role, first(self)->role);    \
	} while (0)

FIXTURE_SETUP(node)
{
	text_init();
	self->now_ns = 1000 * NS_PER_SEC;
	apply(self, (struct record){ .type = RECORD_MODULE, .module.loaded = true });
	apply(self, (struct record){ .type = RECORD_TABLE_BEGIN });
	apply(self,
	      (struct record){ .type = RECORD_OWNER,
			       .owner = { OWNER, UID, "/system.slice/slurmstepd.scope/job_5" } });
	apply(self, (struct record){ .type = RECORD_TABLE_END });
	add_device(self, DEVICE, "ACTIVE");
	carry(self, 90, 90);
	pass(self, 10);
}

FIXTURE_TEARDOWN(node)
{
	model_free(&self->model);
}

TEST_F(node, opens_on_the_second_look_and_survives_a_lull)
{
	self->values[GAPS] += 5000;
	pass(self, 20);
	EXPECT_EQ(0, count_events(self, EVENT_FINDING_OPEN));

	for (int burst = 0; burst < 5; burst++) {
		self->rates[GAPS] = 5000;
		pass(self, 2);
		EXPECT_FIRST(PACKET_LOSS, VICTIM);
		self->rates[GAPS] = 0;
		pass(self, 4);
		EXPECT_HEALTH(DEGRADED);
	}
	pass(self, 1);
	EXPECT_HEALTH(HEALTHY);
	EXPECT_EQ(1, count_events(self, EVENT_FINDING_OPEN));
	EXPECT_EQ(1, count_events(self, EVENT_FINDING_CLEAR));
}

TEST_F(node, loss_that_stalls_for_a_second_opens_when_it_resumes)
{
	self->rates[GAPS] = 5000;
	pass(self, 1);
	self->rates[GAPS] = 0;
	pass(self, 1);
	EXPECT_HEALTH(HEALTHY);
	self->rates[GAPS] = 5000;
	pass(self, 1);
	EXPECT_FIRST(PACKET_LOSS, VICTIM);
}

TEST_F(node, one_gap_a_second_is_loss_only_on_a_slow_connection)
{
	self->rates[GAPS] = 1;
	pass(self, 20);
	EXPECT_HEALTH(HEALTHY);

	self->rates[TX_PACKETS] = self->rates[RX_PACKETS] = 500;
	pass(self, 2);
	EXPECT_FIRST(PACKET_LOSS, VICTIM);
}

TEST_F(node, loss_is_folded_under_the_cable_and_outlives_it)
{
	self->rates[GAPS] = 5000;
	pass(self, 5);
	self->rates[CRC_ERRORS] = 100;
	pass(self, 2);
	EXPECT_FIRST(BAD_LINK, CULPRIT);
	ASSERT_EQ(2, self->model.diagnosis.open_count);
	EXPECT_EQ(first(self)->id, self->model.diagnosis.incidents[1]->folded_under);

	self->rates[CRC_ERRORS] = 0;
	pass(self, 3);
	EXPECT_FIRST(PACKET_LOSS, VICTIM);
}

TEST_F(node, only_a_lasting_fault_of_the_node_drains)
{
	self->rates[GAPS] = 5000;
	pass(self, 600);
	EXPECT_FALSE(first(self)->drain);

	self->rates[CRC_ERRORS] = 100;
	pass(self, 50);
	EXPECT_FALSE(first(self)->drain);
	pass(self, 15);
	EXPECT_TRUE(first(self)->drain);
}

TEST_F(node, names_are_for_their_owners_and_outlive_job_and_device)
{
	const struct viewer viewers[] = { { .sees_all = true }, { UID }, { UID + 1 } };
	const struct finding *finding;

	carry(self, 10, 10);
	self->rates[PAUSED_US] = 300000;
	self->rates[OBEYED] = 20000;
	pass(self, 3);
	EXPECT_FIRST(INCAST, CULPRIT);
	finding = finding_get((struct finding *)first(self));

	apply(self, (struct record){ .type = RECORD_DEVICE_GONE });
	pass(self, 2000);
	EXPECT_EQ(0, self->model.job_count);
	EXPECT_EQ(0, self->model.diagnosis.count);
	EXPECT_HEALTH(UNKNOWN);

	for (size_t i = 0; i < ARRAY_SIZE(viewers); i++) {
		CLEANUP(freep) char *text = finding_text(finding, finding->summary, &viewers[i]);
		const char *names[PARTIES_MAX];
		size_t hidden, entitled = viewers[i].uid != UID + 1;

		EXPECT_EQ(entitled, !!strstr(text, "job slurm:5"));
		EXPECT_EQ(!entitled, !!strstr(text, "another user's job"));
		EXPECT_EQ(entitled, parties_visible(&finding->parties[SIDE_SUSPECTS], &viewers[i],
						    names, &hidden));
	}
	finding_put((struct finding *)finding);
}

TEST_F(node, ordinary_life_raises_nothing)
{
	add_device(self, TWIN, "DOWN");
	self->rates[OBEYED] = self->rates[MARKS] = self->rates[ANSWERS] = 20000;
	carry(self, 98, 98);
	pass(self, 60);
	for (unsigned int phase = 0; phase < 20; phase++) {
		carry(self, phase % 2 ? 90 : 45, phase % 2 ? 90 : 45);
		self->values[CRC_ERRORS] += phase % 5 == 0;
		pass(self, 5);
	}
	memset(self->values, 0, sizeof(self->values));
	pass(self, 10);
	hold_qp(self, DEVICE, RECORD_RELEASE);
	memset(self->rates, 0, sizeof(self->rates));
	pass(self, 10);
	EXPECT_EQ(0, count_events(self, EVENT_FINDING_OPEN));
	EXPECT_HEALTH(HEALTHY);
}

TEST_F(node, blocked_and_unmarked_is_a_victim_and_marked_a_contributor)
{
	use_infiniband(self, true);
	carry(self, 30, 30);
	self->rates[WAITS] = 100000000;
	pass(self, 2);
	EXPECT_FIRST(CONGESTION_SPREADING, VICTIM);

	for (int second = 0; second < 2; second++) {
		apply(self, (struct record){ .type = RECORD_THROTTLED,
					     .throttled = { .qp = 7, .time_certain = true } });
		pass(self, 1);
	}
	EXPECT_FIRST(INCAST, CULPRIT);
	EXPECT_EQ(1, first(self)->parties[SIDE_SUSPECTS].count);
}

TEST_F(node, without_control_the_role_is_unknown_and_a_full_counter_is_not_health)
{
	use_infiniband(self, false);
	carry(self, 30, 30);
	self->rates[WAITS] = 100000000;
	pass(self, 2);
	EXPECT_FIRST(CONGESTION_SPREADING, UNKNOWN);
	EXPECT_TRUE(first(self)->alternatives & CAUSE_BIT(INCAST));

	pass(self, 100);
	EXPECT_TRUE(device_find(&self->model, DEVICE)
			    ->ports->counters[COUNTER_TX_WAIT_TICKS]
			    .saturated);
	EXPECT_EQ(0, count_events(self, EVENT_FINDING_CLEAR));

	carry(self, 90, 90);
	pass(self, 10);
	EXPECT_HEALTH(UNKNOWN);
}

TEST_F(node, surge_of_waiting_explains_a_small_loss_even_once_the_counter_is_full)
{
	carry(self, 80, 80);
	use_infiniband(self, false);
	carry(self, 65, 65);
	self->rates[WAITS] = 50000000;
	pass(self, 2);
	EXPECT_FIRST(CONGESTION_SPREADING, UNKNOWN);

	carry(self, 70, 70);
	pass(self, 200);
	EXPECT_EQ(0, count_events(self, EVENT_FINDING_CLEAR));
}

TEST_F(node, cable_stays_the_cause_of_loss_once_its_error_counter_is_full)
{
	use_infiniband(self, true);
	self->rates[DAMAGED] = 3000;
	self->rates[GAPS] = 1000;
	pass(self, 200);
	EXPECT_FIRST(BAD_LINK, CULPRIT);
	EXPECT_TRUE(first(self)->drain);

	self->rates[GAPS] = 0;
	pass(self, 20);
	EXPECT_HEALTH(UNKNOWN);
	self->rates[GAPS] = 1000;
	pass(self, 20);
	EXPECT_FIRST(PACKET_LOSS, VICTIM);
}

TEST_F(node, half_of_another_rail_is_an_unfair_share)
{
	self->has_twin = true;
	add_device(self, TWIN, "ACTIVE");
	pass(self, 10);
	carry(self, 48, 48);
	self->rates[OBEYED] = 20000;
	pass(self, 4);
	EXPECT_FIRST(UNFAIR_SHARE, VICTIM);
	EXPECT_EQ(CAUSE_BIT(INCAST), first(self)->alternatives);
}

TEST_F(node, stale_port_is_unknown)
{
	self->unread = true;
	pass(self, 4);
	EXPECT_HEALTH(UNKNOWN);
}

TEST_F(node, pauses_tell_a_slow_receiver_from_a_storm)
{
	carry(self, 30, 30);
	self->rates[PAUSING_US] = 400000;
	self->values[STALL_PERCENT] = 60;
	pass(self, 2);
	EXPECT_FIRST(SLOW_RECEIVER, CULPRIT);

	carry(self, 0, 0);
	self->rates[PAUSING_US] = 1000000;
	pass(self, 2);
	EXPECT_FIRST(PAUSE_STORM, CULPRIT);

	self->rates[PAUSING_US] = self->values[STALL_PERCENT] = 0;
	self->rates[PAUSED_US] = 1000000;
	pass(self, 100);
	EXPECT_FIRST(PAUSE_STORM, VICTIM);
	EXPECT_FALSE(first(self)->drain);
}

TEST_F(node, slow_receiver_drains_for_stalls_that_waver_and_never_for_pauses_alone)
{
	carry(self, 30, 30);
	self->rates[PAUSING_US] = 200000;
	pass(self, 100);
	EXPECT_FIRST(SLOW_RECEIVER, CULPRIT);
	EXPECT_FALSE(first(self)->drain);

	for (int i = 0; i < 14; i++) {
		self->values[STALL_PERCENT] = i % 2 ? 24 : 33;
		pass(self, 5);
	}
	EXPECT_TRUE(first(self)->drain);
}

TEST_F(node, full_slot_is_no_reason_to_drain)
{
	/* 8 GT/s x4 carries 28 Gb/s. */
	const unsigned int percent = (unsigned int)(UINT64_C(2700000000000) / LINK_BPS);

	apply(self,
	      (struct record){
		      .type = RECORD_PCIE_LINK,
		      .pcie = { .speed = 8000, .max_speed = 8000, .width = 4, .max_width = 4 } });
	carry(self, 1, percent);
	self->rates[PAUSING_US] = 400000;
	self->values[STALL_PERCENT] = 60;
	pass(self, 100);
	EXPECT_FIRST(SLOW_RECEIVER, CULPRIT);
	EXPECT_FALSE(first(self)->drain);

	carry(self, 1, percent / 3);
	pass(self, 100);
	EXPECT_TRUE(first(self)->drain);
}

TEST_F(node, vf_that_its_pod_has_left_is_no_bad_link)
{
	apply(self, (struct record){ .type = RECORD_DEVICE,
				     .identity = { "hca", "mlx5_core", .first_port = 1,
						   .last_port = 1, .is_virtual = true } });
	pass(self, 5);
	set_state(self, "DOWN");
	pass(self, 100);
	EXPECT_EQ(0, count_events(self, EVENT_FINDING_OPEN));
}

TEST_F(node, ignored_notifications_explain_the_pauses)
{
	carry(self, 50, 50);
	self->rates[IGNORED] = 5000;
	self->rates[PAUSED_US] = 400000;
	pass(self, 2);
	EXPECT_FIRST(QOS_MISCONFIGURED, CULPRIT);
}

TEST_F(node, slow_timeouts_keep_one_finding_open)
{
	carry(self, 0, 0);
	for (int retry = 0; retry < 7; retry++) {
		pass(self, 3);
		self->values[TIMEOUTS] += 4;
		pass(self, 1);
		EXPECT_FIRST(PEER_UNREACHABLE, VICTIM);
	}
	EXPECT_EQ(1, count_events(self, EVENT_FINDING_OPEN));
}

TEST_F(node, flapping_link_is_remembered_between_health_checks)
{
	for (int drop = 0; drop < 3; drop++) {
		pass(self, 40);
		EXPECT_HEALTH(HEALTHY);
		set_state(self, "DOWN");
		pass(self, 3);
		EXPECT_FIRST(BAD_LINK, CULPRIT);
		set_state(self, "ACTIVE");
	}
	pass(self, 300);
	EXPECT_TRUE(first(self)->drain);
	pass(self, 320);
	EXPECT_HEALTH(HEALTHY);
}

TEST_HARNESS_MAIN
