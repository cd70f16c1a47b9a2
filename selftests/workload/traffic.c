// SPDX-License-Identifier: GPL-2.0
/*
 * One rank of a job on Soft-RoCE, which keeps working at a set pace between commands. A command
 * is a word and up to four numbers, and its answer is a line of three numbers. It sleeps between
 * turns, so that many ranks fit into an emulated guest.
 */
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "util.h"

#define PORT 1
#define IPV4_GID_INDEX 1
#define TURN_MS 40
#define BACKLOG_NS (100 * NS_PER_MS)
#define MESSAGE_MAX (64 << 10)
#define QPS_MAX 64
#define DEPTH 128
#define REGIONS_MAX 4096
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define RNR_TIMER_5_MS 18
#define RNR_RETRY_FOREVER 7

enum work {
	WORK_REQUEST,
	WORK_RECEIVE,
	WORK_FLUSH
};

struct pace {
	uint64_t per_s, due_ns;
};

struct connection {
	struct ibv_qp *qp;
	uint32_t rkey;
};

static struct ibv_pd *domain;
static struct ibv_cq *completions;
static struct ibv_srq *receive_queue;
static struct ibv_mr *buffer;
static _Alignas(4096) char memory[64 << 20];
static struct connection connections[QPS_MAX], flusher;
static size_t connection_count;
static uint64_t answer[3];

static struct {
	struct pace pace;
	enum ibv_wr_opcode opcode;
	uint64_t length, window, posted, completed;
} requests;

static struct {
	struct pace pace;
	uint64_t waiting;
} receives;

static struct {
	struct pace pace;
	uint64_t length, keep, made, released, refused;
	struct ibv_mr *ring[REGIONS_MAX];
} regions;

static void *made(void *object, const char *what)
{
	if (!object)
		err(EXIT_FAILURE, "%s", what);
	return object;
}

static void done(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(error));
}

/* A rank that was held up does not make up for all of it. */
static bool is_due(struct pace *pace, uint64_t now)
{
	if (!pace->per_s || pace->due_ns > now)
		return false;
	pace->due_ns = MAX(pace->due_ns, now - BACKLOG_NS) + NS_PER_SEC / pace->per_s;
	return true;
}

static void post(const struct connection *connection, enum work work, enum ibv_wr_opcode opcode,
		 uint32_t length)
{
	struct ibv_sge piece = { (uintptr_t)memory, length, buffer->lkey };
	struct ibv_send_wr *refused, request = { work, NULL, &piece, 1, opcode, IBV_SEND_SIGNALED };

	/* The lab's guests place a program at the same address each time. */
	request.wr.rdma.remote_addr = piece.addr;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		request.wr.atomic.rkey = connection->rkey;
	else
		request.wr.rdma.rkey = connection->rkey;
	done(ibv_post_send(connection->qp, &request, &refused), "post");
}

/* After a failure the rank sends no more, but stays. */
static void reap(void)
{
	for (struct ibv_wc each; ibv_poll_cq(completions, 1, &each) > 0;) {
		if (each.status != IBV_WC_SUCCESS)
			requests.pace.per_s = 0;
		else if (each.wr_id == WORK_RECEIVE)
			receives.waiting--;
		else if (each.wr_id == WORK_REQUEST)
			requests.completed++;
		if (each.wr_id == WORK_REQUEST && flusher.qp)
			post(&flusher, WORK_FLUSH, IBV_WR_RDMA_READ, 1);
	}
}

static void post_receive(void)
{
	struct ibv_sge piece = { (uintptr_t)memory, MESSAGE_MAX, buffer->lkey };
	struct ibv_recv_wr *refused, receive = { WORK_RECEIVE, NULL, &piece, 1 };

	done(ibv_post_srq_recv(receive_queue, &receive, &refused), "receive");
	receives.waiting++;
}

static void add_region(void)
{
	struct ibv_mr *region = ibv_reg_mr(domain, memory, regions.length, IBV_ACCESS_LOCAL_WRITE);

	if (region)
		regions.ring[regions.made++ % REGIONS_MAX] = region;
	else
		regions.refused++;
	if (regions.made - regions.released > regions.keep)
		done(ibv_dereg_mr(regions.ring[regions.released++ % REGIONS_MAX]), "release");
}

static uint64_t clock_ns(void)
{
	struct timespec clock;

	clock_gettime(CLOCK_MONOTONIC, &clock);
	return clock.tv_sec * NS_PER_SEC + clock.tv_nsec;
}

/* All ranks wake together, since an emulator pays dearly for each interrupt. */
static int ms_until_turn(void)
{
	return TURN_MS - (int)(clock_ns() / NS_PER_MS % TURN_MS);
}

static void take_turn(void)
{
	uint64_t now = clock_ns();

	reap();
	while (receives.waiting < DEPTH && is_due(&receives.pace, now))
		post_receive();
	while (requests.posted - requests.completed < requests.window &&
	       is_due(&requests.pace, now))
		post(&connections[requests.posted++ % connection_count], WORK_REQUEST,
		     requests.opcode, requests.length);
	while (is_due(&regions.pace, now))
		add_region();
}

/* open N HAS_LOCKS: the device rxeN, and a buffer, which may allow atomics. This comes first. */
static void open_device(const uint64_t *args)
{
	struct ibv_device **device = made(ibv_get_device_list(NULL), "list devices");
	int access = IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS;
	char name[IBV_SYSFS_NAME_MAX];

	if (!args[1])
		access &= ~IBV_ACCESS_REMOTE_ATOMIC;
	snprintf(name, sizeof(name), "rxe%" PRIu64, args[0]);
	while (*device && strcmp((*device)->name, name) != 0)
		device++;
	domain = made(ibv_alloc_pd(made(ibv_open_device(made(*device, name)), name)), "PD");
	completions = made(ibv_create_cq(domain->context, 4 * DEPTH, NULL, NULL, 0), "CQ");
	receive_queue = made(
		ibv_create_srq(domain, &(struct ibv_srq_init_attr){ .attr = { DEPTH, 1 } }), "SRQ");
	buffer = made(ibv_reg_mr(domain, memory, MESSAGE_MAX, access), "buffer");
}

/* qp: makes one, and answers with its number, our key and our IPv4 address */
static void create_qp(const uint64_t *args)
{
	struct ibv_qp_init_attr wanted = { NULL,	  completions,	   completions,
					   receive_queue, { DEPTH, 0, 1 }, IBV_QPT_RC };
	union ibv_gid gid;

	done(connection_count < QPS_MAX ? 0 : ENOSPC, "QP");
	done(ibv_query_gid(domain->context, PORT, IPV4_GID_INDEX, &gid) ? errno : 0, "GID");
	connections[connection_count].qp = made(ibv_create_qp(domain, &wanted), "QP");
	answer[0] = connections[connection_count].qp->qp_num;
	answer[1] = buffer->rkey;
	answer[2] = be64toh(gid.global.interface_id);
}

/* connect QPN KEY ADDRESS TIMEOUT: the newest QP, to what another `qp` answered */
static void connect_qp(const uint64_t *args)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct connection *connection = &connections[connection_count++];
	struct ibv_qp_attr attr = {
		.dest_qp_num = args[0],
		.ah_attr = { .grh = { .dgid.global.interface_id = htobe64(args[2]),
				      .sgid_index = IPV4_GID_INDEX,
				      .hop_limit = 1 },
			     .is_global = 1,
			     .port_num = PORT },
		.timeout = args[3],
		.retry_cnt = 6, /* Soft-RoCE takes 7 for no limit */
		.rnr_retry = RNR_RETRY_FOREVER,
		.min_rnr_timer = RNR_TIMER_5_MS,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.path_mtu = IBV_MTU_1024,
		.qp_access_flags = REMOTE_ACCESS,
		.port_num = PORT,
	};

	connection->rkey = args[1];
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		done(ibv_modify_qp(connection->qp, &attr, IBV_QP_STATE | masks[attr.qp_state]),
		     "connect");
}

/* flush TIMEOUT: from now on reads a byte through a QP connected to itself after each request */
static void add_flusher(const uint64_t *args)
{
	create_qp(args);
	connect_qp((uint64_t[]){ answer[0], answer[1], answer[2], args[0] });
	flusher = connections[--connection_count];
}

/* post OPCODE LENGTH RATE WINDOW: over its QPs in turn, with at most WINDOW under way */
static void set_requests(const uint64_t *args)
{
	requests.opcode = args[0];
	requests.length = args[1];
	requests.pace.per_s = args[2];
	requests.window = args[3];
}

/* receive RATE: replaces at most that many used receives a second */
static void set_receives(const uint64_t *args)
{
	receives.pace.per_s = args[0];
}

/* register LENGTH RATE KEEP: releases the oldest once it has more than KEEP */
static void set_regions(const uint64_t *args)
{
	regions.length = args[0];
	regions.pace.per_s = args[1];
	regions.keep = MIN(args[2], REGIONS_MAX - 1);
}

/* dry: answers once the receives that it had in stock are used up */
static void await_dry(const uint64_t *args)
{
	for (reap(); receives.waiting; reap()) {
		take_turn();
		poll(NULL, 0, ms_until_turn());
	}
}

/* refused: answers once a registration has failed */
static void await_refusal(const uint64_t *args)
{
	for (take_turn(); !regions.refused; take_turn())
		poll(NULL, 0, ms_until_turn());
}

/* count: the requests completed, and the registrations made and refused */
static void count(const uint64_t *args)
{
	answer[0] = requests.completed;
	answer[1] = regions.made;
	answer[2] = regions.refused;
}

static const struct command {
	const char *word;
	void (*obey)(const uint64_t *args);
} commands[] = {
	{ "open", open_device },
	{ "qp", create_qp },
	{ "connect", connect_qp },
	{ "flush", add_flusher },
	{ "post", set_requests },
	{ "receive", set_receives },
	{ "register", set_regions },
	{ "dry", await_dry },
	{ "refused", await_refusal },
	{ "count", count },
	{},
};

static void obey(char *line)
{
	const struct command *command = commands;
	const char *word = strsep(&line, " \n");
	uint64_t args[4] = {};

	for (uint64_t *arg = args; line && arg < args + ARRAY_SIZE(args); arg++)
		*arg = strtoull(line, &line, 10);
	while (command->word && strcmp(command->word, word) != 0)
		command++;
	if (!command->word)
		errx(EXIT_FAILURE, "no command is called %s", word);
	command->obey(args);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", answer[0], answer[1], answer[2]);
	fflush(stdout);
}

int main(void)
{
	for (char line[128];; take_turn()) {
		bool is_busy = requests.pace.per_s || receives.pace.per_s || regions.pace.per_s;

		if (poll(&(struct pollfd){ .events = POLLIN }, 1, is_busy ? ms_until_turn() : -1) <=
		    0)
			continue;
		if (!fgets(line, sizeof(line), stdin))
			return EXIT_SUCCESS;
		obey(line);
	}
}
