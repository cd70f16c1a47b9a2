# SPDX-License-Identifier: GPL-2.0
# The man pages and the shells' completions.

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
