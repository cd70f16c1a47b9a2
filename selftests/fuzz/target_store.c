// SPDX-License-Identifier: GPL-2.0
/* What a damaged store holds, and what clients ask of history. */
#include <string.h>

#include "history/store/block.h"
#include "history/store/history.h"
#include "history/store/request.h"
#include "target.h"

static void read_block(struct span bytes)
{
	struct column_reader reader;
	struct block block = {};

	if (block_read(&block, bytes))
		for (size_t i = 0; i < block.column_count; i++)
			for (column_open(&reader, &block, &block.columns[i]); column_next(&reader);)
				;
	block_free(&block);
}

static void parse_block(struct fuzz_input input)
{
	read_block(span_of(input.bytes, input.size));
}

static void parse_chapter(struct fuzz_input input)
{
	struct bytes block = {};

	if (block_from_chapter(&block, span_of(input.bytes, input.size)))
		read_block(span_of(block.data, block.size));
	bytes_free(&block);
}

/* As a query string, without its escapes. */
static void parse_question(struct fuzz_input input)
{
	struct query *query = query_new(history_view("/v1/history", true), NULL, ROOT_VIEWER);
	char *rest = input.bytes, *value;

	while ((value = strsep(&rest, "&"))) {
		const char *name = strsep(&value, "=");

		free(query_set(query, name, value));
	}
	free(request_parse(&(struct request){ .answer = answer_timeline }, query));
	query_free(query);
}

const struct fuzz_target store_targets[] = {
	{ "block", parse_block },
	{ "chapter", parse_chapter },
	{ "question", parse_question,
	  "since=2027-01-04T02:14:00.5+01:00&until=1899028000&counters=tx_bytes,rx_bytes&step=1" },
	{},
};
