# `make` builds build/shardd and `make test` tests it. Further targets are in each folder's .mk files.
VERSION := 0.1.0
BUILD ?= build
# The daemon and the Python package's library are linked from the same objects.
OPTIMIZE ?= -O3 -g1 -fPIC -fvisibility=hidden
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

CCACHE := $(shell command -v ccache)
PACKAGES := libmicrohttpd jansson zlib
BASE_FLAGS := -std=c11 -I. -D_GNU_SOURCE -DSHARDD_VERSION='"$(VERSION)"' -Wall -Wextra -Werror -Wvla -pthread
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lm

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(1))
CORE_SOURCES := $(call sources_in,core)
API_SOURCES := $(call sources_in,api)
SERVER_SOURCES := $(call sources_in,server)
UNIT_SOURCES := $(call sources_in,tests/unit)
CORE_OBJECTS := $(call objects_of,$(CORE_SOURCES))
API_OBJECTS := $(call objects_of,$(API_SOURCES))
SERVER_OBJECTS := $(call objects_of,$(SERVER_SOURCES))
UNIT_OBJECTS := $(call objects_of,$(UNIT_SOURCES))

.PHONY: all test headers unit sanitized sanitized-tests format format-check tidy clean
all: $(BUILD)/shardd

include $(wildcard */*.mk)

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CCACHE) $(CC) $(BASE_FLAGS) $(OPTIMIZE) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/internal.a: $(API_OBJECTS) $(CORE_OBJECTS)
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/shardd: $(SERVER_OBJECTS) $(BUILD)/internal.a
	@echo "LD $@"
	@$(CC) $(OPTIMIZE) $(LDFLAGS) -pthread $^ $(LIBRARIES) -o $@

$(BUILD)/unit: $(UNIT_OBJECTS) $(BUILD)/internal.a
	@echo "LD $@"
	@$(CC) $(OPTIMIZE) $(LDFLAGS) $^ $(LIBRARIES) $(shell pkg-config --libs check) -o $@

SANITIZED_MAKE = $(MAKE) --no-print-directory BUILD=build/sanitized OPTIMIZE='$(SANITIZE)'

sanitized:
	+@$(SANITIZED_MAKE) build/sanitized/shardd

# One sub-make for both, since two would race for the same objects.
sanitized-tests:
	+@$(SANITIZED_MAKE) build/sanitized/unit build/sanitized/replay

# SUITE=name runs one suite.
unit: sanitized-tests
	$(if $(SUITE),CK_RUN_SUITE=$(SUITE)) build/sanitized/unit

# One name has one meaning, so all of the core's headers can be included together.
headers:
	@find core -name '*.h' | sort | sed 's/.*/#include "&"/' | $(CC) $(BASE_FLAGS) -fsyntax-only -x c -

test: headers unit e2e

FILES ?= $(shell find core api server tests -name '*.[ch]' -not -path '*/node_modules/*')

format:
	@clang-format -i $(FILES)

format-check:
	@clang-format --dry-run --Werror $(FILES)

# With its default budget for a function, the analyzer takes ten times as long.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=20000

tidy:
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -P "$$(nproc)" -I{} clang-tidy --quiet {} -- $(BASE_FLAGS) -Icore $(ANALYZER_BUDGET)

clean:
	rm -rf build

-include $(patsubst %.o,%.d,$(CORE_OBJECTS) $(API_OBJECTS) $(SERVER_OBJECTS) $(UNIT_OBJECTS))
