// SPDX-License-Identifier: GPL-2.0
/* In place of export/own_cost.c: what a replay costs is not what the recorded daemon did. */
#include "export/metrics.h"

void put_cost_metrics(struct sheet *sheet)
{
}
