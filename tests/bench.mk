# The figures of docs/performance.md. ONLY=name runs some sections. With a PYTHON that has JAX, Shardy is the peer.
.PHONY: bench
bench: $(BUILD)/shardd
	SHARDD=$< PYTHONPATH=tests/e2e $(PYTHON) -B tests/bench/bench.py $(ONLY)
