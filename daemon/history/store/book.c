// SPDX-License-Identifier: GPL-2.0
/* Decides where one chapter ends and the next begins. */
#include "history/store/capture.h"
#include "history/store/courier.h"

#define FRAMES_MAX 300

/* Its first frame declares everything, and should be a small part of it. */
#define USUAL_SIZE (64 << 10)
#define FIRST_FRAME_SHARE 12
#define LARGEST_SIZE (2 << 20)

static void post(struct book *book, bool ends)
{
	struct item *item = NEW(struct item);

	*item = (struct item){
		.table = book->table,
		.id = book->id,
		.first_ms = book->first_ms,
		.last_ms = book->chapter.time_us / US_PER_MS,
		.ends_chapter = ends,
		.body = book->chapter.bytes,
	};
	book->posted_size += item->body.size;
	book->chapter.bytes = (struct bytes){};
	if (!courier_post(item) || ends)
		book->id = 0;
}

void book_post(struct book *book)
{
	if (book->id && book->chapter.bytes.size)
		post(book, false);
}

static bool is_full(struct book *book)
{
	size_t size = book->posted_size + book->chapter.bytes.size;

	if (book->chapter.frames == 1)
		book->first_frame_size = size;
	return book->chapter.frames >= FRAMES_MAX || size > LARGEST_SIZE ||
	       size > MAX(USUAL_SIZE, FIRST_FRAME_SHARE * book->first_frame_size);
}

void book_add_frame(struct book *book, const struct frame *frame)
{
	if (book->id && (!frame->follows || is_full(book) || !courier_takes_frames()))
		post(book, true);
	if (!courier_takes_frames())
		return;

	if (!book->id) {
		book->id = courier_next_id();
		book->first_ms = frame->begins_ms;
		book->posted_size = 0;
		chapter_begin(&book->chapter, wall_ms(frame->previous_ns) * US_PER_MS);
	}
	chapter_add_frame(&book->chapter, frame->now_ms * US_PER_MS);
}
