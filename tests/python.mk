# The Python client's tests, and the linters for all Python. PYTHON must have what PYTHON_PACKAGES names.
PYTHON ?= python3
PYTHON_PACKAGES := python=3.12 flax 'jaxlib=*=cpu*' mypy ruff pip setuptools
TYPED_PYTHON := api/python/shardd $(wildcard examples/*.py core/hardware/*.py)

require_python = $(PYTHON) -c 'import $(1)' 2>/dev/null || { \
  echo "$(PYTHON) cannot import $(1). Make an environment that can, and name it:"; \
  echo "  micromamba create -y -p build/python -c conda-forge $(PYTHON_PACKAGES)"; \
  echo "  make $@ PYTHON=build/python/bin/python"; exit 1; }

.PHONY: test-python lint-python
# ONLY=word runs the tests whose names hold it.
test-python: $(BUILD)/shardd
	@$(call require_python,flax)
	SHARDD=$< PYTHONPATH=$(CURDIR)/api/python:$(CURDIR)/tests/e2e JAX_PLATFORMS=cpu JAX_NUM_CPU_DEVICES=8 \
	  $(PYTHON) -B -m unittest discover --start-directory api/python/tests $(if $(ONLY),-k '$(ONLY)')

lint-python:
	@$(call require_python,flax)
	$(PYTHON) -m ruff check --no-cache .
	$(PYTHON) -m mypy --config-file mypy.ini $(TYPED_PYTHON)
