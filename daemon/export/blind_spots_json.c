// SPDX-License-Identifier: GPL-2.0
#include "export/blind_spots_json.h"

#include "model/blind_spots.h"

static void add_spot(void *rows, const struct blind_spot *spot)
{
	json_object *row = must(json_object_new_object());

	json_put_text(row, "kind", spot->kind);
	json_put_text(row, "text", spot->text);
	json_put_bool(row, "fault", spot->is_fault);
	json_put_text(row, "fix", spot->fix);
	json_object_array_add(rows, row);
}

void put_unseen(json_object *rows, const struct model *model)
{
	explain_blind_spots(model, add_spot, rows);
}
