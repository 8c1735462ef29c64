PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lab lint docs adapter tools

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

docs: .venv/installed
	$(BIN)/python -m sphinx --fail-on-warning --fresh-env --quiet docs build/docs

.venv/installed: pyproject.toml
	@$(PYTHON) -c "import ensurepip" 2>/dev/null || .ci/install "Python cannot make a venv" python3-venv
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

# What some tests need, and skip without: other shader compilers, gltfpack and a second back end.
tools: .venv/installed
	npm ci --silent --ignore-scripts --prefix tests/back_ends
	npm install --silent --prefix .venv/npm gltfpack@1.3.0 meshoptimizer@1.3.0
	@$(BIN)/python -c "from tests.back_ends.opengl import environment; exit(environment() is None)" \
		2>/dev/null || .ci/install "There is no OpenGL adapter" libegl1 libegl-mesa0 libgl1-mesa-dri

adapter: .venv/installed
	@$(BIN)/python -c "from gpuexp._engine.gpu.device import list_adapters; exit(not list_adapters())" \
		2>/dev/null || .ci/install "There is no graphics adapter" mesa-vulkan-drivers
