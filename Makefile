PYTHON ?= python3.12
BIN := .venv/bin

.PHONY: install demo test test-slow lint reference qgis-plugin

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]' --editable examples/plugin
	touch $@

demo: install
	$(BIN)/soilscape demo

test: install
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow'

test-slow: install
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: install
	$(BIN)/python docs/make_reference.py

qgis-plugin:
	python3 qgis-plugin/package.py dist/soilscape-qgis.zip
