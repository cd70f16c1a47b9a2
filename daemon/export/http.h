/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_EXPORT_HTTP_H
#define RDMASCOPE_EXPORT_HTTP_H

#include <microhttpd.h>

#include "model/model.h"

void http_start(const struct model *model);
void http_stop(void);

/* Takes over a connection that has just been accepted, for the next http_run(). */
void http_add(int fd);
void http_run(void);

/* Answers with an error. Consumes the message. */
enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status, char *message);

/* Takes up a suspended connection again. */
void http_resume(struct MHD_Connection *connection);

/* One of these two ends a view's defer(), from a later turn of the loop. They consume the text. */
struct printbuf;
struct stream;
void http_answer_deferred(struct stream *stream, struct printbuf *text);
void http_refuse_deferred(struct stream *stream, unsigned int status, char *message);

/* Lets the streams that are waiting look at the model again. */
void http_wake_streams(void);

#endif
