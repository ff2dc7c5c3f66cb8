# make generate [CUDA=12.6]   regenerate generated/, build it, and show that it works
# make test [ARGS=...]        run every test that this machine can
# make test-wheel [PYTHONS="3.12 3.13"] [WHEELS=dist] [SHORT=1]   the same, from an installed wheel
# make test-aarch64 [WHEELS=dist] [SHORT=1] [ARGS=...]   the binding tests on aarch64, under QEMU
# make test-free-threaded [SHORT=1] [ARGS=...]   the tests on a Python with no GIL
# make test-windows [SHORT=1] [ARGS=...]   the tests on Windows' own Python, under Wine
# make test-dist [ARGS=--long]   make dist, then see that pip takes the right wheels (and they run)
# make sanitize [ARGS=...]    run the binding tests under AddressSanitizer and UBSan
# make memcheck [ARGS=...]    run the GPU tests under compute-sanitizer
# make api                    record additions to the public API as released
# make lint                   ruff, mypy, and a check that generated/ is fresh
# make bench [ARGS=...]       run the benchmarks
# make bench-threads [ARGS=...]   measure how calls scale on a Python with no GIL
# make build                  build the core, if it is out of date
# make wheel                  build this machine's wheel, in build/wheel
# make dist [TARGETS=aarch64] build and check the sdist and every wheel, in dist
#
# generate, test and lint leave out the library family, whose wheels are large, unless they are
# given LIBRARIES=all or a list such as LIBRARIES="cublas nccl".

PYTHON ?= python3
PYTHONS ?= $(if $(SHORT),3.12 3.13 3.14,$(PYTHON))
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
READY_TO_PUBLISH := $(VENV)/.ready-to-publish

# Other tools export these names as paths, so only the command line's count.
given = $(if $(filter command line,$(origin $(1))),$($(1)))
RELEASE := $(call given,CUDA)
FAMILY := $(if $(call given,LIBRARIES),--libraries="$(LIBRARIES)")

.PHONY: generate test memcheck test-wheel sanitize api lint bench build dist clean links
.PHONY: wheel test-dist test-aarch64 test-free-threaded test-windows bench-threads

generate: $(READY)
	$(BIN)/cuweld generate --out generated $(if $(RELEASE),--cuda "$(RELEASE)") $(FAMILY)
	$(BIN)/python tools/build.py
	$(BIN)/python tools/smoke.py $(RELEASE)

test: build
	$(BIN)/python -m pytest $(FAMILY) $(ARGS)

test-wheel: $(if $(WHEELS),$(READY),wheel)
	for python in $(PYTHONS); do \
		tools/test-wheel $(or $(WHEELS),build/wheel) $$python $(ARGS) || exit; done

test-dist: dist
	$(BIN)/python -m pytest tests/install/test_dist.py $(ARGS)

test-aarch64: $(READY_TO_PUBLISH)
	tools/test-aarch64 $(ARGS)

test-free-threaded:
	tools/test-free-threaded $(FAMILY) $(ARGS)

test-windows: $(READY)
	tools/test-windows $(FAMILY) $(ARGS)

sanitize: $(READY)
	tools/sanitize $(BIN)/python $(ARGS)

memcheck: build
	tools/memcheck $(BIN)/python $(or $(ARGS),tests/gpu)

api: $(READY)
	$(BIN)/python -m tests.api.record $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy setup.py tools
	$(BIN)/cuweld generate --out generated --check --strict $(FAMILY)

bench: build
	$(BIN)/python benchmarks/run.py $(ARGS)

bench-threads:
	$(MAKE) --no-print-directory bench ARGS="threads $(ARGS)" VENV=build/free-threaded \
		PYTHON="$$(tools/fetch-python 3.14t)/bin/python"

build: $(READY)
	$(BIN)/python tools/build.py

wheel: $(READY)
	rm -rf build/wheel
	$(BIN)/python -m build --quiet --no-isolation --outdir build/wheel

dist: $(READY_TO_PUBLISH)
	$(BIN)/python tools/dist.py $(TARGETS)

clean:
	rm -rf build dist src/*.egg-info src/cuweld/*.so

links:
	@$(PYTHON) -m generator.checkout

$(READY): pyproject.toml requirements-dev.txt | links
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "cuweld needs Python 3.11 or later: make PYTHON=/path/to/python3"; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@# CC=false leaves the core to `generate` and `build`, which show errors.
	CC=false $(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

$(READY_TO_PUBLISH): requirements-dist.txt $(READY)
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --requirement $<
	@touch $@
