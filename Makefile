PYTHON ?= python3
BIN := .venv/bin
KERNEL := $(wildcard runtime/mrkube/kernel/*.pyx runtime/mrkube/kernel/*.pxi)
# Where Python may not write bytecode itself, each process of a run would compile all of mrkube.
COMPILE := $(BIN)/python -m compileall -q runtime

.PHONY: run test test-install test-oldest fuzz lint generate

run: .venv/installed  ## Count words on this machine
	$(BIN)/mrkube run examples/wordcount.yaml --overwrite
	@sort -k2,2nr out/wordcount/mr-out-* | sed 5q

test: .venv/installed-dev  ## Run all tests; those on kind are skipped where there is no kind
	$(BIN)/pytest --ignore tests/cluster --numprocesses 4 --dist loadgroup
	$(BIN)/pytest tests/cluster

test-install: .venv/installed-dev  ## Install in each way into new environments of $(PYTHON), and use them
	MRKUBE_INSTALL_PYTHON=$(PYTHON) $(BIN)/pytest tests/install

test-oldest:  ## Test the command and the runtime with the oldest libraries that they allow
	$(PYTHON) -m venv --clear build/oldest
	sed -n '/^dependencies/,/^]/s/^ *"\([^>]*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml >build/oldest/pins
	build/oldest/bin/pip install --quiet --constraint build/oldest/pins '.[mrjob,parquet]' \
		botocore greenlet httpx hypothesis numpy pandas pytest pytest-timeout pytest-xdist
	build/oldest/bin/pytest --numprocesses 4 --dist loadgroup tests/cli tests/faults tests/hadoop \
		tests/jobs/test_running.py tests/jobs/test_mistakes.py tests/manifest tests/rpc \
		tests/page/test_port_forward.py
	build/oldest/bin/pytest tests/cluster/test_cli.py tests/cluster/test_laptop.py

fuzz: .venv/installed-dev  ## Read damaged bytes for some minutes, under GCC's AddressSanitizer
	rm -rf build/asan && mkdir -p build/asan && cp -r runtime/mrkube build/asan
	cd build/asan && rm -f mrkube/kernel/*.so mrkube/kernel/*.c && \
		CFLAGS='-O1 -g -fsanitize=address' LDFLAGS=-fsanitize=address \
		../../$(BIN)/cythonize --quiet --inplace mrkube/kernel/_native.pyx
	PYTHONPATH=build/asan PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD=$$(gcc -print-file-name=libasan.so) $(BIN)/python -m tests.fuzz $(FUZZ)

lint: .venv/installed-dev  ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/installed-dev  ## Rewrite the files that are generated from others; needs Helm
	$(BIN)/python -m grpc_tools.protoc -I proto --descriptor_set_out=runtime/mrkube/rpc/mrkube.binpb mrkube/rpc/mrkube.proto
	$(BIN)/python -m mrkube.spec.crd > charts/mrkube/crds/mapreducejobs.yaml
	$(BIN)/python -m mrkube.spec.reference > docs/fields.md
	deploy/render.sh > deploy/install.yaml

include deploy/kind.mk

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(KERNEL) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml $(KERNEL) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@$(COMPILE)
	@touch $@ .venv/installed
