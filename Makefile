# Each target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
PYTEST = pytest -n auto --dist loadfile --no-loadscope-reorder $(TESTS)
FRESH = NUMBA_CACHE_DIR="$$(mktemp -d)"

.PHONY: demo test test-bounds test-generic test-oldest fuzz lint docs bench vlfeat torch install-check clean

demo: .venv/with-plot
	$(BIN)/ssgraph demo

test: .venv/with-test
	$(BIN)/python -m $(PYTEST)

# The kernels with every index checked, and as a CPU without vector extensions has them.
# Each compiles into a cache of its own. TESTS names a part of the suite.
test-bounds: .venv/with-test
	NUMBA_BOUNDSCHECK=1 $(FRESH) $(BIN)/python -m $(PYTEST)

test-generic: .venv/with-test
	NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES= $(FRESH) $(BIN)/python -m $(PYTEST)

# The oldest versions that pyproject.toml allows, in an environment of their own.
test-oldest:
	$(PYTHON) -m venv build/oldest
	sed -n 's/^.*"\([a-z-]*\)\(\[.*\]\)*>=\([0-9.]*\)\(,<[0-9.]*\)*"[],]$$/\1==\3/p' pyproject.toml \
		| grep -v setuptools > build/oldest/pins.txt
	build/oldest/bin/pip install --quiet --constraint build/oldest/pins.txt -e '.[test]'
	$(FRESH) build/oldest/bin/python -m $(PYTEST)

# The label-table reader, on random CSV, xlsx and JSON tables for ten minutes.
fuzz: .venv/with-test
	FUZZ_SECONDS=600 $(BIN)/python -m pytest -s tests/io/label_tables/test_fuzz.py

lint: .venv/with-test node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

docs: .venv/with-docs
	$(BIN)/python -m sphinx -W --keep-going docs docs/_build/html

# ROWS names some of the groups that `python -m benchmarks --help` lists.
bench: .venv/with-bench vlfeat torch
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ROWS)

# The reference for dense SIFT. It needs a C compiler and Debian's libvlfeat-dev.
vlfeat: .venv/pyvenv.cfg
	$(BIN)/pip install --quiet Cython numpy scipy setuptools wheel
	$(BIN)/pip install --quiet --no-build-isolation cyvlfeat

# The torch back end, and the reference for the other, in the version that is tested.
torch: .venv/pyvenv.cfg
	$(BIN)/pip install --quiet torch==2.13.0
	$(MAKE) .venv/with-embeddings

install-check:
	PYTHON=$(PYTHON) bash .ci/install-check

clean:
	rm -rf build dist docs/_build docs/auto_examples docs/generated
	find sklearn_ssgraph -name '*.nb[ci]' -delete

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
