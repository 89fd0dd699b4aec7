# The daemon's embedded page, its end-to-end tests, and the demo.
PACKAGES += gnutls
PYTHON ?= python3

WEB_FILES := $(sort $(shell find server/web -type f ! -name '.*'))

# The folders are prerequisites too, so that deleting a file is noticed.
$(BUILD)/web_assets.c: server/embed.sh $(WEB_FILES) $(shell find server/web -type d)
	@mkdir -p $(@D)
	@echo "EMBED server/web"
	@sh server/embed.sh server/web $(WEB_FILES) >$@.new && mv $@.new $@

$(BUILD)/web_assets.o: $(BUILD)/web_assets.c server/http/assets.h
	@$(CCACHE) $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/shardd: $(BUILD)/web_assets.o

.PHONY: demo e2e e2e-sanitized e2e-threads
demo: $(BUILD)/shardd
	@examples/demo.sh $< examples/mlp.json

# ONLY=word runs the tests whose names hold it. SHARDD=path tests another binary.
# Debian's own Python, which sees the packages that apt installs.
E2E_PYTHON ?= /usr/bin/python3
RUN_E2E = $(E2E_PYTHON) -B -m unittest discover --start-directory tests/e2e $(if $(ONLY),-k '$(ONLY)')
SHARDD ?= $(BUILD)/shardd

e2e: $(SHARDD)
	SHARDD=$< $(RUN_E2E)

e2e-sanitized: sanitized
	SHARDD=build/sanitized/shardd $(RUN_E2E)

e2e-threads:
	@$(MAKE) --no-print-directory BUILD=build/threads OPTIMIZE='-O1 -g1 -fsanitize=thread' build/threads/shardd
	SHARDD=build/threads/shardd $(RUN_E2E)
