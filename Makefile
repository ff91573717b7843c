PREFIX ?= /usr/local
MODULE_DIR ?= $(PREFIX)/lib/redis/modules
PORT ?= 6379

# Servers from conda-forge. Redis 7.0 is the one that Debian 12 and Ubuntu 24.04 ship.
BENCH_SERVER := redis-server-8.8.0
NEWER_SERVERS := redis-server-7.2.11 redis-server-7.4.7 $(BENCH_SERVER) valkey-server-9.1.0
UNSUPPORTED_SERVER := redis-server-6.2.6

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
LIBRARY := libshardhash.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
BUILT := $(abspath $(or $(CARGO_TARGET_DIR),target))/release/$(LIBRARY)
DIST := shardhash-$(VERSION)-$(shell uname -s | tr A-Z a-z)-$(shell uname -m)
SCRIPTS := .ci/run $(wildcard scripts/*)

TEST := cargo test --locked --workspace --no-fail-fast
BENCH := cargo run --locked --release --quiet --package bench --

export SHARDHASH_MODULE ?= $(BUILT)

.PHONY: build toolchain server demo run test test-all test-clients reference fixtures bench lint install dist clean

build: toolchain
	cargo build --locked --release

toolchain:
	@command -v cargo >/dev/null || { echo "Install Rust first: https://rustup.rs" >&2; exit 1; }
	@scripts/install-packages build-essential libclang-dev

server:
	@scripts/install-packages redis-server

demo: server build
	@$(BENCH) demo

# A server to try by hand. It saves nothing.
run: server build
	$${SHARDHASH_SERVER:-redis-server} --bind 127.0.0.1 --port $(PORT) --save '' \
		--dir $(dir $(BUILT)) --loadmodule $(BUILT)

test: server build
	$(TEST) $(ARGS)

test-all: server build
	@set -e; \
	SHARDHASH_OLD_SERVER=$$(scripts/fetch-server $(UNSUPPORTED_SERVER)); \
	export SHARDHASH_OLD_SERVER; \
	servers=redis-server; \
	for name in $(NEWER_SERVERS); do servers="$$servers $$(scripts/fetch-server $$name)"; done; \
	failed=; \
	for server in $$servers; do \
		echo "== $$($$server --version)"; \
		SHARDHASH_SERVER=$$server $(TEST) $(ARGS) || failed="$$failed $$server"; \
	done; \
	if [ -n "$$failed" ]; then echo "Tests failed on:$$failed" >&2; exit 1; fi

# The manual's shell, Python and Node examples. Node must be version 20 or later.
test-clients: server build target/clients/installed
	cargo test --locked --test clients

target/clients/installed: tests/clients/requirements.txt tests/clients/package.json
	@python3 -m pip --version >/dev/null 2>&1 || scripts/install-packages python3-pip
	@command -v npm >/dev/null || scripts/install-packages npm
	python3 -m pip install --quiet --upgrade --target $(@D)/python -r tests/clients/requirements.txt
	cp tests/clients/package.json $(@D)
	npm install --prefix $(@D) --no-audit --no-fund
	touch $@

# Rewrites docs/commands.md from the command table.
reference: server build
	SHARDHASH_WRITE_REFERENCE=1 cargo test --locked --lib reference

# Writes this version's stored data to tests/fixtures/. The server must be Redis 7.0.
fixtures: server build
	SHARDHASH_WRITE_FIXTURES=1 cargo test --locked --test fixtures what_this_build_writes

# `make bench ARGS=--help` lists the sections and options.
bench: server build
	@SHARDHASH_SERVER=$${SHARDHASH_SERVER:-$$(scripts/fetch-server $(BENCH_SERVER) || echo redis-server)} \
		$(BENCH) $(ARGS)

lint: toolchain
	@scripts/install-packages shellcheck
	cargo fmt --all --check
	cargo check --locked --workspace
	cargo clippy --locked --workspace --all-targets --test clients -- -D warnings
	shellcheck $(SCRIPTS)

# Under sudo, cargo is seldom on the path; then this installs what `make` has built.
install: $(if $(shell command -v cargo),build)
	@test -f $(BUILT) || { echo "Run 'make' first." >&2; exit 1; }
	install -d "$(DESTDIR)$(MODULE_DIR)"
	install -m 755 $(BUILT) "$(DESTDIR)$(MODULE_DIR)/$(LIBRARY)"
	@echo "Add this line to redis.conf:"
	@echo "loadmodule $(MODULE_DIR)/$(LIBRARY)"

dist: build
	rm -rf dist/$(DIST)
	mkdir -p dist/$(DIST)
	cp $(BUILT) LICENSE shardhash.conf dist/$(DIST)
	tar -C dist -czf dist/$(DIST).tar.gz $(DIST)
	rm -r dist/$(DIST)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(DIST).tar.gz > $(DIST).tar.gz.sha256
	@echo "Wrote dist/$(DIST).tar.gz and its checksum."

clean:
	cargo clean
	rm -rf dist
