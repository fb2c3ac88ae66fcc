# Each target first sets up what it needs, in .venv. Pass options as in: make run ARGS="--demo --port 8600"

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
BENCHMARKS := metrics tenancy tools page anomalies rightsizing forecast triage suspects incidents agreement team

# uv is several times faster, but only pip reads a mirror from pip.conf.
install = $(BIN)/uv pip install --quiet --python $(2) $(1) || $(BIN)/python -m pip --python $(2) install $(1)

# Without cached bytecode, every process that a test starts compiles pandas and Streamlit again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench eval messages pin programs

run: .venv/runtime
	$(BIN)/ocimon serve $(ARGS)

# The tests often wait for a server, so three workers keep two cores busy. The slow browser tests start early.
test: .venv/development .venv/oidc/installed programs
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/development programs
	@failed=0; for name in $(BENCHMARKS); do \
		printf '\n## %s\n\n' $$name; $(BIN)/python -m benchmarks.$$name || failed=1; done; exit $$failed

eval: .venv/runtime
	$(BIN)/python -m benchmarks.evaluation $(ARGS)

# After a change to a message or a translation. The compiled files are committed, so every install has them.
messages: .venv/development
	$(BIN)/pybabel --quiet extract --project ocimon --add-location file --sort-by-file --no-wrap \
		--output .venv/messages.pot app.py pages ocimon
	$(BIN)/pybabel --quiet update --input-file .venv/messages.pot --output-dir ocimon/locales --no-wrap \
		--no-fuzzy-matching --ignore-obsolete --ignore-pot-creation-date
	$(BIN)/pybabel compile --directory ocimon/locales

# After a change to the dependencies in pyproject.toml. ARGS=--upgrade moves every pin.
pin: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra postgres --no-annotate \
		--custom-compile-command "make pin" --output-file requirements.txt pyproject.toml $(ARGS)

programs:
	@sh tests/install_programs.sh

$(BIN)/uv:
	@test -n "$(PYTHON)" || { echo "ocimon needs Python 3.11 or newer. Name one: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/runtime: pyproject.toml requirements.txt | $(BIN)/uv
	@echo "Installing ocimon and its dependencies in .venv"
	@$(call install,--requirement requirements.txt --editable .,.venv)
	@touch $@

# Apart, because its last release for Python 3.11 fails with the Authlib that ocimon uses.
.venv/oidc/installed: | $(BIN)/uv
	@$(BIN)/python -m venv --without-pip $(@D)
	@$(call install,oidc-provider-mock==0.3.4 'authlib<1.10',$(@D))
	@touch $@

.venv/development: .venv/runtime
	@echo "Installing the test tools in .venv"
	@$(call install,--requirement requirements.txt --editable '.[dev]',.venv)
	@touch $@
