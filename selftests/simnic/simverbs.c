// SPDX-License-Identifier: GPL-2.0
/* Holds regions and QPs on a simnic device, or takes commands. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "simverbs.h"

#define PORT 1
#define MTU_1024 3
#define MAX_GIDS 16
#define LAST_UNICAST_LID 0xbfff
#define THREAD_STACK_BYTES 65536

/* The kernel's headers for userspace have neither of these. */
enum {
	QP_INIT = 1,
	QP_RTR,
	QP_RTS
};
enum {
	ATTR_STATE = 1 << 0,
	ATTR_ACCESS_FLAGS = 1 << 3,
	ATTR_PKEY_INDEX = 1 << 4,
	ATTR_PORT = 1 << 5,
	ATTR_AV = 1 << 7,
	ATTR_PATH_MTU = 1 << 8,
	ATTR_TIMEOUT = 1 << 9,
	ATTR_RETRY_CNT = 1 << 10,
	ATTR_RNR_RETRY = 1 << 11,
	ATTR_RQ_PSN = 1 << 12,
	ATTR_MAX_QP_RD_ATOMIC = 1 << 13,
	ATTR_MIN_RNR_TIMER = 1 << 15,
	ATTR_SQ_PSN = 1 << 16,
	ATTR_MAX_DEST_RD_ATOMIC = 1 << 17,
	ATTR_DEST_QPN = 1 << 20,
};

enum threads {
	THREADS_NONE,
	THREADS_STAY,
	THREADS_EXIT,
};

/* Makes QPs one after another, so that their numbers are consecutive. */
struct maker {
	struct device device;
	uint32_t cq;
	/* The first peer, and the source GID that last worked. */
	struct ib_uverbs_qp_dest path;
	size_t peers;
	enum threads threads;
	sem_t made;
	uint32_t *numbers;
	size_t count;
};

static void hold_region(const struct device *device, size_t size, size_t later_size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct range range = { (uintptr_t)memory, size, -1 };
	struct region region;

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	if (register_range(device, &range, ACCESS, &region))
		err(1, "REG_MR");
	range.length = later_size;
	if (later_size && reregister(device, REREG_TRANSLATION, &range, 0, &region))
		err(1, "REREG_MR");
}

static int modify_qp(const struct device *device, struct ib_uverbs_modify_qp *request, int state,
		     uint32_t mask)
{
	request->qp_state = state;
	request->attr_mask = ATTR_STATE | mask;
	return command(device, IB_USER_VERBS_CMD_MODIFY_QP, request, sizeof(*request), 0);
}

static struct ib_uverbs_qp_dest next_path(const struct maker *maker)
{
	struct ib_uverbs_qp_dest path = maker->path;
	size_t peer = maker->count % maker->peers;
	uint32_t host;

	path.dlid += peer;
	memcpy(&host, path.dgid + 12, sizeof(host));
	host = htonl(ntohl(host) + peer);
	memcpy(path.dgid + 12, &host, sizeof(host));
	return path;
}

static void connect_qp(struct maker *maker, uint32_t handle, uint32_t peer)
{
	const struct device *device = &maker->device;
	const uint32_t rtr = ATTR_AV | ATTR_PATH_MTU | ATTR_DEST_QPN | ATTR_RQ_PSN |
			     ATTR_MAX_DEST_RD_ATOMIC | ATTR_MIN_RNR_TIMER;
	const uint32_t rts = ATTR_TIMEOUT | ATTR_RETRY_CNT | ATTR_RNR_RETRY | ATTR_SQ_PSN |
			     ATTR_MAX_QP_RD_ATOMIC;
	struct ib_uverbs_modify_qp request = {
		.dest = next_path(maker),
		.qp_handle = handle,
		.dest_qp_num = peer,
		.qp_access_flags = ACCESS,
		.path_mtu = MTU_1024,
		.port_num = PORT,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	int gid = 0;

	if (modify_qp(device, &request, QP_INIT, ATTR_PKEY_INDEX | ATTR_PORT | ATTR_ACCESS_FLAGS))
		err(1, "cannot take a QP to INIT");

	/* RoCE refuses an address without a source GID, and a bond leaves holes in the table. */
	while (modify_qp(device, &request, QP_RTR, rtr)) {
		if (gid == MAX_GIDS)
			err(1, "cannot take a QP to RTR");
		maker->path.is_global = 1;
		maker->path.sgid_index = gid++;
		request.dest = next_path(maker);
	}

	if (modify_qp(device, &request, QP_RTS, rts))
		err(1, "cannot take a QP to RTS");
}

static void create_qp(struct maker *maker)
{
	struct ib_uverbs_create_qp request = {
		.pd_handle = maker->device.pd,
		.send_cq_handle = maker->cq,
		.recv_cq_handle = maker->cq,
		.max_send_wr = 1,
		.max_recv_wr = 1,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.qp_type = IB_UVERBS_QPT_RC,
	};
	struct ib_uverbs_create_qp_resp response = { 0 };

	if (CALL(&maker->device, CREATE_QP, request, response))
		err(1, "CREATE_QP");
	connect_qp(maker, response.qp_handle, response.qpn);
	maker->numbers[maker->count++] = response.qpn;
}

static void *run_thread(void *argument)
{
	struct maker *maker = argument;

	create_qp(maker);
	sem_post(&maker->made);
	if (maker->threads == THREADS_STAY)
		pause();
	return NULL;
}

pthread_t start_thread(void *(*function)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	errno = pthread_create(&thread, &attributes, function, argument);
	if (errno)
		err(1, "cannot start a thread");
	pthread_attr_destroy(&attributes);
	return thread;
}

static void create_qp_in_thread(struct maker *maker)
{
	pthread_t thread = start_thread(run_thread, maker);

	sem_wait(&maker->made);
	if (maker->threads == THREADS_EXIT)
		pthread_join(thread, NULL);
}

static size_t parse_number(const char *text)
{
	unsigned long value;
	char *end;

	errno = 0;
	value = strtoul(text, &end, 0);
	if (errno || *end || *text < '0' || *text > '9')
		errx(2, "'%s' is not a number", text);
	return value;
}

static enum threads parse_threads(const char *text)
{
	if (!strcmp(text, "stay"))
		return THREADS_STAY;
	if (!strcmp(text, "exit"))
		return THREADS_EXIT;
	errx(2, "threads either 'stay' or 'exit', not '%s'", text);
}

static void parse_gid(const char *text, struct ib_uverbs_qp_dest *path)
{
	if (inet_pton(AF_INET6, text, path->dgid) != 1)
		errx(2, "'%s' is not a GID", text);
	path->is_global = 1;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "mrs", required_argument },
		{ "size", required_argument },
		{ "shrink", required_argument },
		{ "qps", required_argument },
		{ "peers", required_argument },
		{ "lid", required_argument },
		{ "gid", required_argument, NULL, 'g' },
		{ "threads", required_argument, NULL, 't' },
		{ 0 },
	};
	static struct maker maker = {
		/* A multicast GID is the only kind that RoCE resolves without a route. */
		.path = { .dgid = { 0xff, 0x0e, [15] = 1 }, .port_num = PORT },
	};
	size_t mrs = 0, size = 4096, later_size = 0, qps = 0, peers = 1, lid = 1;
	size_t *const values[] = { &mrs, &size, &later_size, &qps, &peers, &lid };
	char input[256];
	int option, which;

	if (argc > 2 && !strcmp(argv[1], "--commands")) {
		serve_commands(argv + 2, argc - 2);
		return 0;
	}

	while ((option = getopt_long(argc, argv, "", options, &which)) != -1 && option != '?') {
		if (option == 'g')
			parse_gid(optarg, &maker.path);
		else if (option == 't')
			maker.threads = parse_threads(optarg);
		else
			*values[which] = parse_number(optarg);
	}
	if (option == '?' || optind != argc - 1)
		errx(2, "usage: simverbs DEVICE [--mrs N] [--size BYTES] [--shrink BYTES] [--qps N]"
			" [--peers N] [--lid LID] [--gid GID] [--threads stay|exit]"
			" | simverbs --commands DEVICE...");
	if (!peers || !lid || lid > LAST_UNICAST_LID || peers - 1 > LAST_UNICAST_LID - lid)
		errx(2, "there must be a peer, and LIDs go from 1 to %d", LAST_UNICAST_LID);
	maker.peers = peers;
	maker.path.dlid = lid;
	sem_init(&maker.made, 0, 0);

	maker.numbers = calloc(qps + 1, sizeof(*maker.numbers));
	if (!maker.numbers)
		err(1, "cannot hold %zu QPs", qps);

	maker.device = open_device(argv[optind]);
	if (create_cq(&maker.device, NULL, &maker.cq))
		err(1, "CREATE_CQ");
	for (size_t i = 0; i < mrs; i++)
		hold_region(&maker.device, size, later_size);
	for (size_t i = 0; i < qps; i++) {
		if (maker.threads == THREADS_NONE)
			create_qp(&maker);
		else
			create_qp_in_thread(&maker);
	}

	printf("ready");
	for (size_t i = 0; i < qps; i++)
		printf(" %u", maker.numbers[i]);
	printf("\n");
	fflush(stdout);
	free(maker.numbers);

	while (read(STDIN_FILENO, input, sizeof(input)) > 0)
		continue;
	return 0;
}
