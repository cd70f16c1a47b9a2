// SPDX-License-Identifier: GPL-2.0
#include "history/store/packing.h"

#include <zstd.h>

#define LEVEL 1
#define BODY_MAX (64 << 20)

/* The window sets the compressor's memory, and repeats are seldom further apart. */
#define WINDOW_LOG 14
#define HASH_LOG 12

const char packing_dictionary[] =
	"{\"status\":\"healthy\",\"blind\":[],\"module_in_use\":true,\"findings\":[]}"
	"{\"event\":\"port_state\",\"device\":\"mlx5_0\",\"port\":1,\"state\":\"ACTIVE\"}"
	"{\"event\":\"finding_clear\",\"id\":1,\"cause\":\"\",\"device\":\"mlx5_0\",\"port\":1,"
	"\"role\":\"unknown\",\"confidence\":\"medium\",\"severity\":\"degraded\",\"drain\":false,"
	"\"node_fault\":false,\"since\":\"\",\"summary\":\"\",\"victims\":[{\"job\":\"\",\"uid\":0}],"
	"\"hidden_victims\":0,\"suspects\":[],\"hidden_suspects\":0,\"evidence\":[\"\"],"
	"\"ruled_out\":[\"\"],\"not_seen\":[\"\"],\"alternatives\":[],\"advice\":\"\","
	"\"duration_ms\":0,\"ongoing\":true,\"consequence_of\":null,\"until\":null,\"named\":{}}"
	"{\"job\":\"slurm:\",\"cgroup\":\"/system.slice/slurmstepd.scope/job_\",\"uid\":1000,"
	"\"active\":false,\"qps\":0,\"sources\":[\"sole_user\"],\"source\":\"sole_user\","
	"\"counters\":{\"tx_bytes\":{\"total\":0,\"quality\":\"estimated\",\"peak\":0},"
	"\"tx_packets\":{\"total\":0,\"quality\":\"partial\",\"peak\":0},"
	"\"rx_bytes\":{\"total\":0,\"quality\":\"ok\",\"peak\":0},"
	"\"rx_packets\":{\"total\":0,\"quality\":\"ok\",\"peak\":0},"
	"\"rx_writes\":{\"total\":0,\"quality\":\"ok\",\"peak\":0},"
	"\"rx_reads\":{\"total\":0,\"quality\":\"ok\",\"peak\":0},"
	"\"rx_atomics\":{\"total\":0,\"quality\":\"ok\",\"peak\":0}},"
	"\"registrations\":{\"total\":0,\"quality\":\"ok\",\"live\":0,\"live_bytes\":0,"
	"\"failed\":0,\"reregistered\":0,\"invalidated\":0,\"buffers\":0,\"gpu_bytes\":0,"
	"\"by_memory\":{\"unknown\":0,\"host\":0,\"odp\":0,\"dmabuf\":0,\"peer\":0},"
	"\"peak\":0,\"peak_live\":0,\"peak_live_bytes\":0,\"peak_gpu_bytes\":0},"
	"\"gpudirect\":null,\"pod_namespace\":null,\"pod_name\":null,\"trace\":null,\"peer_count\":0,"
	"\"peers\":[{\"remote_lid\":0,\"remote_gid\":\"fe80::\",\"qps\":0}],\"peak_qps\":0,"
	"\"start_ms\":1700000000000,\"end_ms\":1700000000000,\"duration_ms\":0}";

/* Only the store's thread unpacks. */
static ZSTD_DCtx *unpacker;

static size_t dictionary_size(enum table table)
{
	return table < BLOCK_TABLES ? 0 : sizeof(packing_dictionary) - 1;
}

void pack(enum table table, struct bytes *body)
{
	ZSTD_CCtx *packer = must(ZSTD_createCCtx());
	size_t size = ZSTD_compressBound(body->size);
	uint8_t *packed = must(malloc(size));

	ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_hashLog, HASH_LOG);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, true);
	ZSTD_CCtx_refPrefix(packer, packing_dictionary, dictionary_size(table));
	size = ZSTD_compress2(packer, packed, size, body->data, body->size);
	ZSTD_freeCCtx(packer);

	/* With that much room it can fail only for lack of memory. */
	free(body->data);
	*body = (struct bytes){ must(ZSTD_isError(size) ? NULL : realloc(packed, size)), size,
				size };
}

bool unpack(enum table table, struct span packed, struct bytes *body)
{
	unsigned long long size = ZSTD_getFrameContentSize(packed.at, span_size(&packed));

	/* That includes the codes for errors. */
	if (size > BODY_MAX)
		return false;

	unpacker = unpacker ?: must(ZSTD_createDCtx());
	body->size = 0;
	bytes_reserve(body, size + 1)[size] = '\0';
	body->size = size;
	return size == ZSTD_decompress_usingDict(unpacker, body->data, size, packed.at,
						 span_size(&packed), packing_dictionary,
						 dictionary_size(table));
}

void unpack_end(void)
{
	ZSTD_freeDCtx(unpacker);
	unpacker = NULL;
}
