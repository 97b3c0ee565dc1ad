.DEFAULT_GOAL := help
.PHONY: help build dist image demo test test-node test-python conformance bench soak lint manifests

# The cargo profile of `build`, `dist`, `image`, `bench` and `soak`. `demo` and `test` share a dev build.
PROFILE ?= release

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build target/release/usher
	@scripts/cargo build --workspace --locked --profile $(PROFILE) --bin usher

dist: ## Build an archive of the binary, and its checksum, in dist/
	@scripts/dist $(PROFILE)

image: ## Build a container image in dist/; IMAGE=HOST/REPOSITORY[:TAG] also pushes it
	@scripts/image $(PROFILE) "$(IMAGE)"

demo: ## Default one workload and refuse another, by CLI and over TLS; needs no cluster
	@scripts/cargo build --workspace --locked --bin usher --example demo
	@"$${CARGO_TARGET_DIR:-target}/debug/examples/demo"

test: ## Run the tests, or with ARGS=NAME those that match
	@scripts/test $(ARGS)

test-node: ## Run the image and the chart on a real node, in an emulated VM; ARGS=--help lists the steps
	@scripts/test-node $(ARGS)

test-python: ## Build and test the Python templates and example; takes minutes
	@scripts/test-python

conformance: ## Run the cases of public policy libraries, whose folders are LIBRARIES="A B"
	@USHER_LIBRARIES="$(abspath $(LIBRARIES))" scripts/cargo test --workspace --locked --test usher -- --ignored --nocapture conformance::

bench: ## Measure Usher beside OPA; ARGS="peers --seconds 5" narrows it, ARGS=--help lists the parts
	@scripts/measure --profile $(PROFILE) --bench webhook -- $(ARGS)

soak: ## Keep two replicas under load through restarts, a CA rotation and reloads
	@scripts/measure --profile $(PROFILE) --bench soak -- $(ARGS)

lint: ## Run rustfmt, clippy, shellcheck, opa check, ruff, mypy and the CI recipes' linters
	@scripts/lint

manifests: ## Generate deploy/manifests from the chart
	@scripts/manifests
