PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CLI := $(BIN)/tabtranselu
INSTALLED := $(VENV)/.installed
OUTPUT := $(or $(TABTRANSELU_RESULTS),results)
export TABTRANSELU_DATA ?= $(abspath $(firstword $(wildcard data ../shared/data) data))

.PHONY: install test lint bench demo ui figures sensitivity leaderboard ablation tuned \
	reproduce reproduce-table2 reproduce-table3 reference
.NOTPARALLEL:

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# mypy reads the folders as the wheel lays them out, since the imports between them are relative.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint && cp -r tabtranselu benchmarks build/lint
	cp -r baselines runners build/lint/tabtranselu
	cd build/lint && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache tabtranselu benchmarks

reproduce-table2 reproduce-table3: reproduce-%: $(INSTALLED)
	$(CLI) reproduce $* $(ARGS)

demo figures sensitivity leaderboard ablation tuned: $(INSTALLED)
	$(CLI) reproduce $@ $(ARGS)

# Table 2 comes last, since its list of claims draws on Table 3 and the figures.
reproduce: figures reproduce-table3 sensitivity reproduce-table2
	$(CLI) report table3 figures > /dev/null

ui: $(INSTALLED)
	$(CLI) ui $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

reference:
	for name in table2 table3 sensitivity figures leaderboard ablation tuned; do \
		if [ -d "$(OUTPUT)/$$name" ]; then \
			rm -rf results/reference/$$name && cp -r "$(OUTPUT)/$$name" results/reference/ && \
			rm results/reference/$$name/experiment.json; \
		fi; \
	done
