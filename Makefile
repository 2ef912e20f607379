PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A build of torch that we test with. Users' own installs take any version in the declared range.
TORCH ?= torch==2.13.0
# Type checkers need a strict editable install, which lists the files: so it follows their names.
FILES := $(shell find core envs wrappers agents experiments -type f ! -name '*.pyc' | sort | cksum | cut -d' ' -f1)

OLDEST ?= .venv-oldest

.PHONY: demo test test-oldest lint docs clean

demo: $(VENV)/installed
	$(BIN)/exploregym compare Bandit-Bernoulli-v0 epsilon-greedy ucb1 thompson --steps 10000 --seeds 1000 --plot runs/demo/bandit.png --overwrite
	$(BIN)/exploregym compare RiverSwimStrehl-v0 q-learning r-max:m=16 mbie-eb:c=0.4 --steps 5000 --seeds 200 --plot runs/demo/tabular.png --overwrite
	$(BIN)/exploregym compare DeepSea-v0:size=12 ppo ppo+count --steps 40000 --seeds 3 --plot runs/demo/deep.png --overwrite

test: lint docs
	$(BIN)/pytest -n auto --dist worksteal -q

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest -n auto --dist worksteal -q

lint: $(VENV)/linked-$(FILES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p exploregym

docs: $(VENV)/linked-$(FILES)
	$(BIN)/mkdocs build --strict --quiet

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet -e .
	rm -f $(VENV)/linked-*
	touch $@

$(VENV)/linked-$(FILES): $(VENV)/installed
	$(BIN)/pip install --quiet -e '.[dev]' --config-settings editable_mode=strict
	rm -f $(VENV)/linked-*
	touch $@

# Each "name>=version" in pyproject.toml becomes the constraint "name==version".
$(OLDEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(OLDEST)
	sed -E 's/\[[a-z]+\]>=/>=/g' $< | grep -oE '[a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' > $(OLDEST)/floors.txt
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/floors.txt -e '.[dev]'
	touch $@

clean:
	rm -rf $(VENV) $(OLDEST) build site
