PYTHON ?= $(shell command -v python3.12 || command -v python3.13 || command -v python3)
VENV ?= .venv
PEER_PYTHON ?= output/peers/venv/bin/python
BIN := $(VENV)/bin
PACKAGES := models encoders datasets learning analysis simulations
# A strict editable install links each file, so adding one needs a new install.
FOLDERS := $(shell find $(PACKAGES) -type d -not -name __pycache__)

.PHONY: genn gpu demo test lint install compiler brian2-suite benchmarks accuracy

demo: install compiler
	$(BIN)/spikewright study quick --out demo
	$(BIN)/spikewright report demo

test: install genn compiler lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(addprefix -p spikewright.,$(PACKAGES))

brian2-suite: install compiler
	$(BIN)/python tests/brian2_suite.py

benchmarks: install compiler $(PEER_PYTHON)
	PEER_PYTHON=$(PEER_PYTHON) $(BIN)/python benchmarks/run.py $(NAMES)

output/peers/venv/bin/python: benchmarks/requirements.txt
	"$(PYTHON)" -m venv --clear --copies output/peers/venv
	$@ -m pip install --quiet -r $< && \
	  $@ -m pip install --quiet --no-deps bindsnet==0.3.4 spikingjelly==2.0.0 || { rm $@; exit 1; }
	@touch $@

accuracy: install compiler
	for script in accuracy conversion conv_events loihi_costs it_positions; do $(BIN)/python benchmarks/$$script.py || exit; done

gpu: install genn compiler
	$(BIN)/spikewright backends
	@$(BIN)/spikewright backends | grep -Eq '^(genn|cuda) +ready' || { \
	  echo "No GPU back end works on this machine."; exit 1; }
	$(BIN)/pytest tests/simulations/backends
	$(BIN)/pip install --quiet snntorch==1.0.0 torch
	$(BIN)/python benchmarks/gpu.py

# brian2genn asks for an older Brian2. simulations/gpu/genn.py makes it work with ours.
genn: $(VENV)/installed-genn

$(VENV)/installed-genn: $(VENV)/installed
	$(BIN)/pip install --quiet --no-deps brian2genn==1.7.0
	@touch $@

install: $(VENV)/installed

$(VENV)/installed: setup.cfg $(FOLDERS)
	@"$(PYTHON)" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null || { \
	  echo "Spikewright needs Python 3.12 or later, with venv (Debian: apt install python3-venv;"; \
	  echo "or pyenv install 3.12). To name one: make PYTHON=/path/to/python"; exit 1; }
	"$(PYTHON)" -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]' --config-settings editable_mode=strict
	@touch $@

compiler:
	@command -v $(firstword $(CXX)) >/dev/null || command -v clang++ >/dev/null || { \
	  echo "Spikewright needs a C++ compiler (Debian: apt install g++; macOS: xcode-select --install)."; \
	  exit 1; }
