VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python .ci/install.py --quiet --constraint constraints.txt
# Each worker computes on one thread, since threads that share a busy core spin while they wait.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 8
# The install compiles no bytecode, so Python must cache it on first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-fast kernels check docs linguistic svm

setup: .venv/installed

.venv/created: constraints.txt .python-version
	test -x $(BIN)/python$(VERSION) || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	touch $@

.venv/installed: .venv/created pyproject.toml
	$(INSTALL) --editable '.[dev,docs]'
	touch $@

demo: setup
	$(BIN)/newstune search profiler --corpus sample --trials 4 --seeds 2
	$(BIN)/newstune search weights --corpus sample --profiler runs/profiler-sample
	@echo
	@echo "To see the runs: $(BIN)/mlflow ui, then open http://127.0.0.1:5000"

test: kernels
	$(PYTEST)

test-fast: kernels
	$(PYTEST) -m "not integration"

# Fill Numba's cache, or each pytest worker would compile the solver.
kernels: setup
	$(BIN)/python -c 'from newstune.ilp.solver import Solver; Solver().compile_kernels()'

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# --fresh-env, since Sphinx does not track the code that the reference is generated from.
docs: setup
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/docs
	@echo "Open build/docs/index.html"

# spaCy and NLTK, spaCy's English model (from conda-forge if micromamba is on PATH), and WordNet.
linguistic: setup
	$(INSTALL) nltk spacy
	test -d .venv/lib/python$(VERSION)/site-packages/en_core_web_sm || if command -v micromamba; then \
	  micromamba create --quiet --yes --no-deps --prefix "$$PWD/build/spacy" -c conda-forge spacy-model-en_core_web_sm=3.8 && \
	  find build/spacy -name 'en_core_web_sm*' -type d -prune -exec cp -R {} .venv/lib/python*/site-packages \; ; \
	else $(BIN)/python -m spacy download en_core_web_sm; fi
	test -f "$${WNSEARCHDIR:-/usr/share/wordnet}/data.noun" || $$(command -v sudo) apt-get install --yes wordnet-base

# gensim, for the SVM. It has no wheel for Python 3.14, and the C files in its sdist are too old to
# compile. If one of them is missing, its build regenerates them all with Cython. The extensions that
# the SVM does not use are removed: they are slow to compile, and `fastss` has no Cython source.
GENSIM_EXTENSIONS := fastss\|fasttext\|nmf\|_corpusfile\|_matutils
GENSIM_IMPORTS := import \(LevenshteinSimilarityIndex\|FastText\|Nmf\)
BUILD_OPTIONS := --quiet --no-deps --no-build-isolation

svm: setup
	$(BIN)/python -c 'import importlib.util; exit(not importlib.util.find_spec("gensim"))' || { \
	  $(INSTALL) cython && \
	  rm -rf build/gensim* && \
	  $(BIN)/python -m pip download $(BUILD_OPTIONS) --no-binary gensim --constraint constraints.txt --dest build gensim && \
	  mkdir build/gensim && tar --extract --strip-components 1 --directory build/gensim --file build/gensim-*.tar.gz && \
	  rm build/gensim/gensim/models/word2vec_inner.c && \
	  sed --in-place "/^ *('gensim.*\($(GENSIM_EXTENSIONS)\)/d" build/gensim/setup.py && \
	  sed --in-place '/$(GENSIM_IMPORTS)/d' build/gensim/gensim/*/__init__.py && \
	  $(BIN)/python -m pip wheel $(BUILD_OPTIONS) --wheel-dir dist build/gensim && \
	  $(INSTALL) dist/gensim-*.whl; }
