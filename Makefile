# Each target sets up what it needs in .venv. With an official ROS 2, see docs/ros.md.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-ros
	$(BIN)/oeclbf fly forest

test: .venv/has-test
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-ros: setup.py requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --use-pep517 --editable '.[ros,view]'
	touch $@

.venv/has-test: .venv/has-ros
	$(BIN)/python -m pip install --quiet --use-pep517 --editable '.[ros,test]'
	touch $@
