/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_INTERN_H
#define RDMASCOPE_INTERN_H

/*
 * The one lasting copy of a counter's name, so that equal names can be told by
 * their address. It is never freed, so never give it text that a tenant chooses.
 */
const char *intern(const char *name);

#endif
