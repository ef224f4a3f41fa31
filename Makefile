PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CLI := $(BIN)/tabtranselu
# cpu, or cuda for torch's build with CUDA (about 3 GB). An environment keeps the one that it has.
TORCH ?= $(or $(patsubst $(VENV)/.installed-%,%,$(wildcard $(VENV)/.installed-*)),cpu)
INSTALLED := $(VENV)/.installed-$(TORCH)
OUTPUT := $(or $(TABTRANSELU_RESULTS),results)
export TABTRANSELU_DATA ?= $(abspath $(firstword $(wildcard data ../shared/data) data))

.PHONY: install test test-slow test-all test-floors test-arm lint bench demo ui figures sensitivity arena ablation tuned \
	reproduce reproduce-table2 reproduce-table3 reproduce-rivals reference
.NOTPARALLEL:

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) scripts/install.py $(VENV) $(TORCH)
	touch $@

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow" $(ARGS)

# The end-to-end tests that `test` leaves out.
test-slow: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal -m slow $(ARGS)

test-all: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# The tests again, with the oldest libraries that pyproject.toml allows. It downloads gigabytes.
test-floors:
	$(PYTHON) scripts/install.py build/floors floors
	build/floors/bin/pytest -n 2 --dist worksteal $(ARGS)

# The committed digests, on an emulated Arm processor. The script says what it needs.
test-arm: $(INSTALLED)
	.ci/on-arm

# mypy and the import linter read the folders as the wheel lays them out, since the imports
# between them are relative.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint && cp -r tabtranselu benchmarks scripts build/lint
	cp -r baselines runners build/lint/tabtranselu
	cd build/lint && $(abspath $(BIN))/lint-imports ../../pyproject.toml --no-cache --no-logo
	cd build/lint && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache tabtranselu benchmarks scripts

reproduce-table2 reproduce-table3 reproduce-rivals: reproduce-%: $(INSTALLED)
	$(CLI) reproduce $* $(ARGS)

demo figures sensitivity arena ablation tuned: $(INSTALLED)
	$(CLI) reproduce $@ $(ARGS)

# Table 2 comes last, since its list of claims draws on Table 3 and the figures. The other
# reports are then rebuilt, since the sensitivity report draws on Table 2's baselines.
reproduce: figures reproduce-table3 sensitivity reproduce-table2
	$(CLI) report table3 figures sensitivity > /dev/null

ui: $(INSTALLED)
	$(CLI) ui $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

# The arena may be filled in parts, and its comparisons.csv then covers only the last.
reference:
	for name in table2 table3 sensitivity figures rivals arena ablation tuned; do \
		if [ -d "$(OUTPUT)/$$name" ]; then \
			rm -rf results/reference/$$name && cp -r "$(OUTPUT)/$$name" results/reference/ && \
			rm -rf results/reference/$$name/experiment.json results/reference/$$name/plots \
				results/reference/$$name/.drawn results/reference/$$name/.tabtranselu-outputs; \
		fi; \
	done
	rm -f results/reference/arena/comparisons.csv
