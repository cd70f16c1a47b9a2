# SPDX-License-Identifier: GPL-2.0
# The guest suites on the debug kernel, and the fuzzer of the module's netlink family.

FUZZER := build/selftests/fuzz_netlink
FUZZER_C := $(wildcard selftests/fuzz/netlink*.[ch])
USER_C += $(FUZZER_C)

$(FUZZER): $(FUZZER_C) include/rdmascope.h
	@echo "  CC      $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -o $@ $(filter %.c,$^) \
		$(shell pkg-config --libs libnl-genl-3.0)

test-programs: $(FUZZER)

.PHONY: debug-kernel debug-programs test-debug fuzz fuzz-module

# The script decides whether there is anything to do.
debug-kernel:
	@scripts/install-deps build lab check kernel
	@selftests/lab/build-kernel

debug-programs: debug-kernel
	+@$(MAKE) $(JOBS) all trace-workloads $(WORKLOADS) $(NVML_STANDIN) $(FUZZER) \
		lab-kmod-debug lab-simnic-debug lab-standin-debug $(TOOLS)/version

# ONLY="stress regions" runs just those suites.
test-debug: debug-programs
	@DEBUG_KERNEL=1 selftests/run $(addprefix debug/,$(ONLY))

fuzz: fuzz-module
fuzz-module: debug-programs
	@DEBUG_KERNEL=1 selftests/run debug/fuzz
