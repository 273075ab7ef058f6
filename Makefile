PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test test-browser test-cluster lint lab bench

setup: $(READY)

$(READY): pyproject.toml scripts/ensure_java.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "tunebook needs Python 3.14 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable '.[spark]' --group dev
	$(BIN)/python scripts/ensure_java.py
	touch $@

demo: $(READY)
	$(BIN)/tunebook tune --job mapreduce/indexer --space docs/demo-space.toml --study demo --time 4min

test: $(READY)
	$(BIN)/pytest

test-browser: $(READY)
	$(BIN)/pytest tests/browser

test-cluster: $(READY) .venv/hadoop-jars
	tests/cluster/isolated.sh $(BIN)/pytest --timeout 600 tests/cluster

.venv/hadoop-jars: tests/cluster/pom.xml | $(READY)
	rm -rf $@ $@.draft
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$@.draft
	mv $@.draft $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)
	$(BIN)/jupyter lab --ip=127.0.0.1 --notebook-dir=notebooks $$([ "$$(id -u)" = 0 ] && echo --allow-root)

bench: $(READY)
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/asking.py
	$(BIN)/python benchmarks/confirmation.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/findings.py
	$(BIN)/python benchmarks/monitor.py
	$(BIN)/python benchmarks/classes.py
	$(BIN)/python benchmarks/nightly.py
	$(BIN)/python benchmarks/widgets.py
	$(BIN)/python benchmarks/sizes.py
	$(BIN)/python benchmarks/colocation.py
