# `make differential` compares per-device programs with JAX on COUNT random programs, from the seed SEED on.
PYTHON ?= python3
COUNT ?= 100
SEED ?= 0

.PHONY: differential
differential: $(BUILD)/shardd
	@$(PYTHON) -c 'import jax' 2>/dev/null || { \
	  echo "$(PYTHON) has no JAX. Get Python 3.12 or later with JAX 0.10.2, and name it:"; \
	  echo "  micromamba create -y -p build/jax -c conda-forge python=3.12 jax=0.10.2 'jaxlib=0.10.2=cpu*'"; \
	  echo "  make differential PYTHON=build/jax/bin/python"; exit 1; }
	$(PYTHON) -B tests/differential/run.py --daemon $< --seed $(SEED) --count $(COUNT) --folder $(BUILD)/differential
