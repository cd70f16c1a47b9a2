# SPDX-License-Identifier: GPL-2.0
# The man pages, the shells' completions and the README's picture.

MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))
DATA_DIR = $(DESTDIR)$(PREFIX)/share

# Debian's zsh looks for a package's functions in share/zsh/vendor-completions.
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions

.PHONY: man install-man install-completions
all: man
install: install-man install-completions
man: $(MAN_PAGES)

$(BUILD)/man/%: docs/man/%.scd
	@echo "  SCDOC   $<"
	@mkdir -p $(@D)
	$(Q)scdoc <$< >$@.tmp && mv $@.tmp $@

install-man: man
	for page in $(MAN_PAGES); do \
		install -D -m 644 -t $(DATA_DIR)/man/man$${page##*.} $$page || exit; \
	done

install-completions:
	install -D -m 644 packaging/completions/rdmascope.bash \
		$(DATA_DIR)/bash-completion/completions/rdmascope
	ln -sf rdmascope $(DATA_DIR)/bash-completion/completions/rdmascoped
	install -D -m 644 -t $(DESTDIR)$(ZSH_COMPLETIONS) packaging/completions/_rdmascope
	install -D -m 644 -t $(DATA_DIR)/fish/vendor_completions.d packaging/completions/rdmascope.fish

# The README's picture, from the real daemon and module in a guest.
.PHONY: picture
picture:
	@scripts/install-deps build lab check
	+@$(MAKE) $(JOBS) all $(WORKLOADS) $(NVML_STANDIN) lab-kmod-6.12 lab-simnic-6.12 lab-standin-6.12
	selftests/lab/run --kernel 6.12 --gpus --append iommu=pt \
		env PYTHONPATH=selftests python3 -B selftests/picture/top.py >$(BUILD)/top.svg
	mv $(BUILD)/top.svg docs/top.svg
