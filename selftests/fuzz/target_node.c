// SPDX-License-Identifier: GPL-2.0
/* What firmware and the kernel give. */
#include <fcntl.h>
#include <string.h>

#include "source/mad.h"
#include "source/netlink.h"
#include "source/pci.h"
#include "source/pci_config.h"
#include "target.h"

static void parse_mad(struct fuzz_input input)
{
	struct mad_payload mad = { .size = MIN(input.size, sizeof(mad.bytes)) };
	struct congestion_entry entries[CONGESTION_LOG_ENTRIES];
	struct reading readings[PMA_READINGS_MAX];
	struct congestion_settings settings;

	memcpy(mad.bytes, input.bytes, mad.size);
	mad_decode_counters(&mad, PART_PMA, true, 1, readings);
	mad_decode_counters(&mad, PART_PMA_EXTENDED, false, 1, readings);
	mad_decode_congestion_settings(&mad, &settings);
	mad_decode_congestion_log(&mad, entries);
}

static void parse_attributes(struct fuzz_input input)
{
	struct nlattr *attributes[32];

	PARSE(attributes, (struct nlattr *)input.bytes, (int)input.size);
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		attribute_number(attributes[i]);
		attribute_text(attributes[i]);
	}
}

static void parse_pci_config(struct fuzz_input input)
{
	as_file("config", input);
	pci_read_capabilities(AT_FDCWD);
}

static void parse_pci_files(struct fuzz_input input)
{
	struct reading_list errors = {};
	struct pcie_link link;

	as_file("aer_dev_correctable", input);
	as_file("current_link_speed", input);
	as_file("current_link_width", input);
	pci_read(".", &link, &errors);
	reading_list_clear(&errors);
}

const struct fuzz_target node_targets[] = {
	{ "mad", parse_mad },
	{ "attributes", parse_attributes },
	{ "pci_config", parse_pci_config },
	{ "pci_files", parse_pci_files, "16.0 GT/s PCIe\nBadTLP 3\nTOTAL_ERR_COR 3\n" },
	{},
};
