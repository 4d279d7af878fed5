PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PEERS := .venv-peers/installed
BENCHMARKS ?= environment forecasters reading learning gold verdict lookahead thresholds monitoring study sweep scale

.PHONY: run test lint docs bench installs

run: $(INSTALLED)
	$(BIN)/goldenv run

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(INSTALLED)
	$(BIN)/python docs/build_api.py

bench: $(INSTALLED) $(PEERS)
	set -e; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py; done

installs: $(INSTALLED)
	.ci/installs

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt torch
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

# statsforecast needs an older pandas, so the forecasting peers live apart.
$(PEERS):
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet statsforecast statsmodels vectorbt
	touch $@
