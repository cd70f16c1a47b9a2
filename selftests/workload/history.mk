# SPDX-License-Identifier: GPL-2.0
# What history is tested with. Both are built beside the daemon whose objects they use.

PAST_NODE := $(BUILD)/selftests/past_node
$(PAST_NODE): $(call objects,selftests/workload/past_node.c $(filter-out daemon/main.c,$(DAEMON_SOURCES)))
	@echo "  LD      $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS)

ENCODING_OBJECTS := $(call objects,daemon/export/json.c \
	$(addprefix daemon/history/store/,chapter.c block_read.c block_write.c packing.c wall_time.c))
$(BUILD)/selftests/encoding_test: selftests/unit/encoding_test.c $(ENCODING_OBJECTS) \
		$(MODEL_OBJECTS) $(TOOLS)/version
	@echo "  CC      $<"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(HARNESS_CFLAGS) $(CFLAGS) -o $@ $(filter %.c %.o,$^) $(DAEMON_LIBS)

unit-tests: $(PAST_NODE)

# What history adds to a second of a node's life, by callgrind.
.PHONY: bench-history
bench-history:
	@scripts/install-deps build bench
	+@$(MAKE) $(JOBS) all $(PAST_NODE)
	@PYTHONPATH=selftests /usr/bin/python3 -B selftests/bench/history.py $(ONLY)
