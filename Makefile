# make infer LANG=cpp      also: STUDY= SOURCE= MODEL= FILES= RUN= ARGS="--stride 1"
# make demo                fills every page from the sample, then opens the reports
# make report | sql | test | lint
# make bench               SOURCE=DIR measures on real code, and adds n-grams and ingest

PYTHON ?= python3
BIN := .venv/bin
DEPTHLENS := $(BIN)/depthlens
IS_RECENT := -c "import sys; sys.exit(sys.version_info < (3, 15))"

# Only the command line counts: LANG is also the locale, and any of these may be in the environment.
given = $(if $(filter command line,$(origin $1)),$(value $1))
quoted = '$(subst ','\'',$1)'
flag = $(if $(call given,$2),$1=$(call quoted,$(call given,$2)))

LANGUAGES := $(foreach name,$(call given,LANG),--lang=$(call quoted,$(name)))
SETTINGS := $(call flag,--study,STUDY) $(call flag,--files,FILES)
SETTINGS += $(call flag,--source,SOURCE) $(call flag,--model,MODEL)
MORE := $(call given,ARGS)
CORPUS := $(if $(call given,SOURCE),$(call quoted,$(call given,SOURCE)))
DEMO_RUN := $(call quoted,$(or $(call given,RUN),tour))
DEMO := --run=$(DEMO_RUN)
# Short windows keep the sweeps to minutes, unless other settings are asked for.
DEMO_SETTINGS := $(or $(MORE),$(if $(call given,STUDY),,--context=256 --stride=128 --predictions=128))
DEMO_LANGUAGE := $(or $(firstword $(LANGUAGES)),$(if $(CORPUS),,--lang=go))

ifeq ($(origin LANG),command line)
override LANG := C.UTF-8
export LANG
MAKEOVERRIDES :=
endif
unexport STUDY SOURCE MODEL FILES RUN ARGS
# Packages are compiled as they are first used. With this set, that would happen at every start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install infer demo report sql test lint bench
.SILENT:

help:
	sed -n '1,4s/^# //p' Makefile

install: .venv/installed

# The lock lets several first jobs start together. A .venv of an older Python is made again.
.venv/installed: pyproject.toml
	$(BIN)/python $(IS_RECENT) 2>/dev/null || $(PYTHON) $(IS_RECENT) || \
		{ echo "depthlens needs Python 3.15. Name one, as in: make install PYTHON=python3.15" >&2; exit 1; }
	echo "Installing into .venv. This happens once." >&2
	$(if $(shell command -v flock),flock Makefile) sh -ec ' \
		test -x $(BIN)/pip && $(BIN)/python $(IS_RECENT) || $(PYTHON) -m venv --clear .venv; \
		$(BIN)/pip install --quiet --no-compile -e ".[dev]" >&2'
	touch $@

infer: install
	$(DEPTHLENS) infer $(LANGUAGES) $(SETTINGS) $(call flag,--run,RUN) $(MORE)

# The run to compare with comes first, because the pages open on the newest one.
demo: install
	$(DEPTHLENS) infer $(LANGUAGES) $(SETTINGS) $(DEMO)-logit $(DEMO_SETTINGS) --lens=logit
	$(DEPTHLENS) infer $(LANGUAGES) $(SETTINGS) $(DEMO) $(DEMO_SETTINGS)
	$(DEPTHLENS) ngram fit --all $(DEMO)
	$(DEPTHLENS) heads $(DEMO)
	$(DEPTHLENS) ablate --files=2 $(DEMO)
	$(DEPTHLENS) ablate --each-head --files=1 $(DEMO_LANGUAGE) $(DEMO)
	$(DEPTHLENS) complete $(DEMO)
	$(DEPTHLENS) ngram complete --baseline=kneser-ney-5 --baseline=cache-5 $(DEMO)
	$(DEPTHLENS) report

report sql: install
	$(DEPTHLENS) $@ $(MORE)

# Tests often wait for a browser or a process, so three at a time keep two cores busy.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=3 --dist=loadfile $(MORE)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.inference $(CORPUS)
	$(BIN)/python -m benchmarks.functions $(CORPUS)
	$(BIN)/python -m benchmarks.ablation $(CORPUS)
	$(BIN)/python -m benchmarks.completions $(CORPUS)
	$(BIN)/python -m benchmarks.host $(CORPUS)
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.warehouse
	$(BIN)/python -m benchmarks.crowded
	$(if $(CORPUS),$(BIN)/python -m benchmarks.ngram $(CORPUS))
	$(if $(CORPUS),$(BIN)/python -m benchmarks.ingest $(CORPUS))
