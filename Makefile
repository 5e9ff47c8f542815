# Each target first installs what it needs. Python packages go into .venv, which is on Blender's Python.
VENV ?= .venv
BIN := $(VENV)/bin
RENDER_PYTHON := $(shell cat .python-version)
# Reading, exporting and scoring also run on the latest Python, which has no bpy and no Ray.
LATEST_PYTHON := 3.15
LATEST_VENV := .venv-latest
TOOLS := .venv-uv
UV := $(TOOLS)/bin/uv
INSTALL := $(UV) pip install --quiet --constraint constraints.txt --python
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)
APT = $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq
PYTEST := pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
LATEST_TESTS := tests/test_wheel.py tests/test_python.py tests/engine/audit tests/engine/export tests/engine/scoring \
	tests/engine/report tests/engine/models/test_hosting.py tests/pipelines/cli/test_export.py \
	tests/pipelines/test_score_command.py tests/pipelines/test_score_models.py tests/pipelines/test_score_motion.py
# Some images set this. Every command and Ray process would then compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

# Runs outside the checkout, where .python-version would make pyenv demand a version that it may not have.
find_python = $(shell cd / && $(1) -c 'import sys; print(sys.executable)' 2>/dev/null)
# $(1) is the directory, $(2) the version and $(3) an interpreter. Without one, conda-forge's is installed.
define create_venv
	$(if $(3),,$(TOOLS)/bin/python -c 'from pipelines.environment.render_environment import install_python; \
		install_python("$(TOOLS)/python$(2)", "$(2)")')
	$(1)/bin/python --version 2>/dev/null | grep -qF 'Python $(2).' || \
		$(UV) venv --quiet --clear --seed --python $(or $(3),$(TOOLS)/python$(2)/bin/python) $(1)
	touch $@
endef
PYTHON ?= $(call find_python,python$(RENDER_PYTHON))

.PHONY: install install-models demo test test-all test-slow test-latest lint docs constraints

install: $(VENV)/installed

# Every extra, so that the tests cover the model checks too. About 7 GB.
install-models: $(VENV)/installed-dev $(LATEST_VENV)/installed
	$(INSTALL) $(BIN)/python --editable '.[models,server,yolo,diffusers]' 'transformers[serving]'
	$(INSTALL) $(LATEST_VENV)/bin/python --editable '.[models]'

demo: install
	$(BIN)/datagen render --scenes indoor --objects builtin --pairs 72 --size 384 --out runs/demo

test: $(VENV)/installed-dev
	$(BIN)/$(PYTEST) -m 'not slow'

test-all: test test-slow test-latest

test-slow: $(VENV)/installed-dev
	$(BIN)/$(PYTEST) -m slow

test-latest: $(LATEST_VENV)/installed
	$(LATEST_VENV)/bin/$(PYTEST) $(LATEST_TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate_reference.py

# Keeps the pins that still fit. Delete a line to upgrade its package.
constraints: $(TOOLS)/installed
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --python $(TOOLS)/bin/python \
		--python-version $(RENDER_PYTHON) --no-header --no-annotate --output-file constraints.txt

$(TOOLS)/installed:
	(cd / && python3 -c 'import ensurepip' 2>/dev/null) || ($(APT) python3 python3-venv)
	cd / && python3 -m venv '$(CURDIR)/$(TOOLS)'
	$(TOOLS)/bin/pip install --quiet --upgrade --constraint constraints.txt uv py-rattler
	touch $@

$(VENV)/created: .python-version | $(TOOLS)/installed
	$(call create_venv,$(VENV),$(RENDER_PYTHON),$(PYTHON))

# datasets is for the README's first example.
$(VENV)/installed: pyproject.toml constraints.txt $(VENV)/created
	missing=$$($(BIN)/python -I pipelines/environment/system_libraries.py); [ -z "$$missing" ] || ($(APT) $$missing)
	$(INSTALL) $(BIN)/python --editable . datasets
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) $(BIN)/python --editable '.[dev]'
	touch $@

$(LATEST_VENV)/created: | $(TOOLS)/installed
	$(call create_venv,$(LATEST_VENV),$(LATEST_PYTHON),$(call find_python,python$(LATEST_PYTHON)))

$(LATEST_VENV)/installed: pyproject.toml constraints.txt $(LATEST_VENV)/created
	$(INSTALL) $(LATEST_VENV)/bin/python --editable '.[dev]'
	touch $@
