BINARY := $(abspath $(or $(CARGO_TARGET_DIR),target))/debug/onebrowser
RELEASE := $(abspath $(or $(CARGO_TARGET_DIR),target))/release/onebrowser
DIST := $(dir $(RELEASE))../dist
PACKAGES := node_modules/.package-lock.json bench/node_modules/.package-lock.json
NODE_TEST := ONEBROWSER=$(BINARY) node --test  --test-reporter=spec
LLAMA ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/onebrowser-llama
CODE_SERVER ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/onebrowser-code-server/bin/code-server
KUBERNETES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/onebrowser-kubernetes
ON_PROVIDER := ONEBROWSER=$(BINARY) KUBERNETES_BIN=$(KUBERNETES)/bin CHROME=$$(scripts/browser-path shell) node tests/providers/with.mjs
# These depend on the kind of Chromium, so they run on both.
PAGE_TESTS := $(addprefix tests/,$(addsuffix .test.mjs,fence files forms interruptions pointer profiles settling snapshot))

.PHONY: run test lint bench docs build browsers playground test-llama test-api test-providers test-kubernetes test-load test-faults test-soak release dist test-dist vsix test-vscode

run: build
	scripts/install-browsers run
	ONEBROWSER=$(BINARY) examples/tour.sh
	$(BINARY) open

test: build browsers $(PACKAGES) tests/.venv/installed
	cargo test --locked
	cd web && node --import tsx --test --test-reporter=spec playground/tests/*.test.mjs
	$(NODE_TEST) --test-concurrency=3 tests/*.test.mjs
	CHROME=$$(scripts/browser-path full) $(NODE_TEST) --test-concurrency=2 $(PAGE_TESTS)
	for kind in shell full; do CHROME=$$(scripts/browser-path $$kind) ONEBROWSER=$(BINARY) node bench/gauntlet.mjs || exit; done

test-api: build browsers $(PACKAGES) tests/.venv/installed
	tests/.venv/bin/pip install --quiet schemathesis==4.32.5
	ONEBROWSER=$(BINARY) node tests/schemathesis.mjs

test-load: LOAD := crowd
test-faults: LOAD := faults
test-soak: LOAD := soak
test-load test-faults test-soak: release browsers $(PACKAGES)
	ONEBROWSER=$(RELEASE) node --test --test-reporter=spec tests/load/$(LOAD).test.mjs

test-providers: build browsers $(PACKAGES)
	for provider in cdp anchor; do $(ON_PROVIDER) $$provider node bench/gauntlet.mjs || exit; done

# Workers against a real control plane. It needs micromamba, and downloads Kubernetes and etcd.
test-kubernetes: build browsers $(PACKAGES) $(KUBERNETES)/bin/kube-apiserver
	KUBERNETES_BIN=$(KUBERNETES)/bin $(NODE_TEST) tests/providers/kubernetes.test.mjs
	$(ON_PROVIDER) kubernetes node bench/gauntlet.mjs

# The chat agent against a real model server. It needs micromamba, and downloads llama.cpp and a model.
test-llama: build browsers $(PACKAGES) $(LLAMA)/model.gguf
	LLAMA_SERVER=$(LLAMA)/env/bin/llama-server LLAMA_MODEL=$(LLAMA)/model.gguf $(NODE_TEST) tests/llama/chat.test.mjs

# The VS Code extension, as editors/vscode/onebrowser.vsix.
vsix: build editors/vscode/node_modules/.package-lock.json
	$(MAKE) playground
	cd editors/vscode && npm run package

# That extension in a real VS Code. It needs micromamba, and downloads code-server. PLAYWRIGHT_VSIX names Microsoft's.
test-vscode: vsix browsers $(PACKAGES) $(CODE_SERVER)
	CODE_SERVER=$(CODE_SERVER) $(NODE_TEST) tests/vscode/extension.test.mjs

lint: build $(PACKAGES) editors/vscode/node_modules/.package-lock.json
	$(MAKE) playground
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	npx prettier --check '**/*.{ts,tsx}' 'web/playground/src/**/*.css'
	npx eslint --max-warnings 0 .
	npx tsc --project web/injected
	npx tsc --project web/preload
	npx tsc --project web/playground
	npx tsc --project editors/vscode

bench: release browsers $(PACKAGES)
	for name in speed wide tests live profiles chat remote; do CHROME=$$(scripts/browser-path shell) ONEBROWSER=$(RELEASE) node bench/$$name.mjs || exit; done

dist: release
	rm -rf $(DIST)
	node scripts/dist.mjs $(RELEASE) $(DIST)

test-dist: dist browsers $(PACKAGES)
	DIST=$(DIST) node --test --test-reporter=spec tests/dist.mjs

release:
	cargo build --locked --release

docs: build
	$(BINARY) tools > docs/tools.md
	$(BINARY) openapi > docs/openapi.json

build:
	cargo build --locked

# A debug build reads these files from disk, so it needs no new build or restart.
playground:
	node web/playground/build.mjs

browsers:
	scripts/install-browsers test

node_modules/.package-lock.json: package-lock.json
	npm ci

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci

tests/.venv/installed: tests/requirements.txt | browsers
	python3 -m venv tests/.venv
	tests/.venv/bin/pip install --quiet --requirement $<
	touch $@

$(LLAMA)/model.gguf:
	micromamba create --yes --quiet --prefix $(LLAMA)/env --channel conda-forge 'llama.cpp=9222=cpu*'
	python3 -m venv $(LLAMA)/venv
	$(LLAMA)/venv/bin/pip install --quiet --requirement tests/llama/requirements.txt
	$(LLAMA)/venv/bin/python tests/llama/convert.py HuggingFaceTB/SmolLM2-135M-Instruct $@.part
	mv $@.part $@

$(KUBERNETES)/bin/kube-apiserver:
	micromamba create --yes --quiet --prefix $(KUBERNETES) --channel conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd

%/bin/code-server:
	micromamba create --yes --quiet --prefix $* --channel conda-forge code-server=4.114.0
