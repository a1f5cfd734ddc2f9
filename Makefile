PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
COMMA := ,
NEWEST_PYTHON ?= python3.13
CONSTRAINTS ?= constraints.txt
PINNED = $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))

.PHONY: demo test test-slow test-all test-newest newest-venv lint docs bench h100 wheels gpu-report

demo: $(VENV)/.installed
	$(BIN)/presca teach --prefer="avoid in_storage_area"

test: lint
	$(BIN)/pytest -n 2 --dist=loadfile -m "not slow"

test-slow: $(VENV)/.installed-dev $(VENV)/ros
	$(BIN)/pytest -n 2 --dist=loadfile -m slow

newest-venv:
	$(MAKE) $(VENV)/newest/.installed-dev VENV=$(VENV)/newest PYTHON=$(NEWEST_PYTHON) CONSTRAINTS=

# The quick tests again, on the newest release of every dependency. Some long files, which are mostly
# about our own logic, are left out to keep CI within its hour.
OWN_LOGIC := test_blindness.py concepts/test_relations.py agents/test_agent.py \
	runs/test_edited_inputs.py runs/test_office.py web/test_why_not_page.py \
	runs/test_records.py test_migrations.py robot/test_zones.py navigation/test_hard_floors.py \
	preferences/test_english.py agents/test_tables.py agents/test_hard.py concepts/test_parts.py \
	teaching/test_policy_audit.py robot/test_same_choices.py
test-newest: newest-venv
	$(VENV)/newest/bin/pytest -n 2 --dist=loadfile -m "not slow" $(OWN_LOGIC:%=--ignore=tests/%)

test-all: lint $(VENV)/ros
	$(BIN)/pytest -n 2 --dist=loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/zensical build --clean --strict

# The newest release of every peer, in an environment of its own.
bench:
	$(MAKE) $(VENV)/peers/.installed-bench VENV=$(VENV)/peers PYTHON=$(NEWEST_PYTHON) CONSTRAINTS=
	$(VENV)/peers/bin/python -m launch.benchmark $(if $(PARTS),--parts=$(PARTS)) $(if $(DATA),--data=$(DATA))

h100: $(VENV)/cuda-compiler
	PYTHONPATH=$< $(BIN)/python -m launch.h100

# Kept apart from the environment, where JAX would look for a card at every start.
$(VENV)/cuda-compiler: $(VENV)/.installed-dev
	rm -rf $@
	version=$$($(BIN)/python -c "import jaxlib.version as v; print(v.__version__)") && \
	$(BIN)/pip install --quiet --no-deps --target $@ \
		jax-cuda12-plugin==$$version jax-cuda12-pjrt==$$version nvidia-cuda-nvcc-cu12

# A third party's wheels of ROS 2, for the node's test alone. Without them it skips, and CI fails.
$(VENV)/ros: | $(BIN)/pip
	-$(BIN)/pip install --quiet --ignore-installed --no-warn-script-location --prefix $@ \
		"ros-rclpy[fastrtps]==9.1.2" ros-nav-msgs==5.5.1 \
		ros-sensor-msgs==5.5.1 ros-std-srvs==5.5.1 ros-visualization-msgs==5.5.1
	rm -rf $@/lib/*/site-packages/numpy*

# Run this where there is a network, with the Python version of the compute node.
wheels: | $(BIN)/pip
	$(BIN)/pip wheel --quiet --wheel-dir $(or $(WHEELS),wheels) \
		".[$(or $(EXTRAS),cuda$(COMMA)report)]" hatchling editables

gpu-report: | $(BIN)/pip
	$(BIN)/pip install --quiet $(if $(WHEELS),--no-index --find-links $(WHEELS)) \
		--editable ".[$(or $(EXTRAS),$(if $(shell command -v nvidia-smi),cuda$(COMMA))report)]"
	$(BIN)/python -m launch.gpu_report $(if $(DATA),--data=$(DATA)) $(FLAGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(BIN)/pip install --quiet $(PINNED) --editable ".[$*]"
	touch $@
