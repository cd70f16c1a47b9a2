# SPDX-License-Identifier: GPL-2.0
# The parsers of userspace under AFL++, with ASan and UBSan.

FUZZ_TARGET_C := $(wildcard selftests/fuzz/target*.[ch])
FUZZED_SOURCES := $(filter-out daemon/main.c,$(DAEMON_SOURCES)) $(wildcard daemon/history/read*.c) \
	$(addprefix daemon/cli/,moment.c span.c spelling.c) $(filter %.c,$(FUZZ_TARGET_C))
USER_C += $(FUZZ_TARGET_C)

$(BUILD)/parsers: $(call objects,$(FUZZED_SOURCES))
	@echo "  LD      $@"
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(DAEMON_LIBS)

.PHONY: fuzz fuzz-parsers
fuzz: fuzz-parsers

# ONLY="config recording" picks parsers.
fuzz-parsers:
	@scripts/install-deps build fuzz
	+@AFL_QUIET=1 $(MAKE) $(JOBS) BUILD=build/fuzz CC=afl-clang-fast CFLAGS="$(SANITIZE)" \
		build/fuzz/parsers
	@selftests/fuzz/run $(ONLY)
