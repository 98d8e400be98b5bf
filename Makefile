PYTHON ?= python3
RUN := .venv-run
DEV := .venv-test

.PHONY: run test test-system test-docker wheels proto

run: $(RUN)/installed
	$(RUN)/bin/wattdb bench energy

test: $(DEV)/installed
	$(DEV)/bin/ruff check
	$(DEV)/bin/ruff format --check
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports
	$(DEV)/bin/pytest --numprocesses 3 --dist loadfile --ignore tests/system --ignore tests/docker

test-system: $(DEV)/installed
	$(DEV)/bin/pytest tests/system

test-docker: $(DEV)/installed
	$(DEV)/bin/pytest tests/docker

# For image builds and boards that reach no package index. PIP_OPTIONS can name another platform.
wheels: $(DEV)/installed
	rm -f deploy/wheels/*.whl
	$(DEV)/bin/pip download --quiet --only-binary :all: --dest deploy/wheels $(PIP_OPTIONS) . hatchling

proto: $(DEV)/installed
	rm -f common/wattdb_common/proto/*_pb2*
	$(DEV)/bin/python proto/generate.py common

$(RUN)/installed: pyproject.toml
	$(PYTHON) -m venv $(RUN)
	$(RUN)/bin/pip install --disable-pip-version-check --editable .
	touch $@

$(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install --disable-pip-version-check --editable '.[dev]'
	touch $@
