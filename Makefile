PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lab lint adapter

demo: adapter
	$(BIN)/gpuexp run batching --out out

test: adapter
	$(BIN)/python -m pytest -n 2 --dist loadfile

# In a container, the user is often root.
lab: adapter
	$(BIN)/jupyter lab --allow-root --LabApp.default_url=/lab/tree/notebooks

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || .ci/install "Python cannot make a venv" python3-venv
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

adapter: .venv/installed
	@$(BIN)/python -c "from gpuexp._gpu.device import list_adapters; exit(not list_adapters())" \
		2>/dev/null || .ci/install "There is no graphics adapter" mesa-vulkan-drivers
