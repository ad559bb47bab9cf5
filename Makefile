# Go, Terraform and OpenTofu come from PATH if they are recent enough, and otherwise from
# conda-forge, into target/tools. See scripts/tool.
WITH_TOOLS = scripts/with-tools go terraform tofu --

.PHONY: build demo test test-field test-windows bench lint dist release

build:
	cargo build --locked --release

# A stock crash, the same crash under tfbrace, and the run passing with a rule.
demo:
	cargo build --locked
	@scripts/with-tools go terraform -- scripts/demo target/debug/tfbrace

test:
	$(WITH_TOOLS) cargo test --locked --no-fail-fast

# The slow suites: released providers, other Go versions, 1,000 injected faults and a soak.
test-field:
	$(WITH_TOOLS) cargo test --locked --no-fail-fast --lib --tests -- --ignored --show-output

# The Windows tests, under Wine. TFBRACE_TEST_CLI may name a terraform.exe or a tofu.exe.
test-windows:
	scripts/test-windows

bench:
	$(WITH_TOOLS) cargo bench --locked

lint:
	scripts/with-tools go shellcheck actionlint -- scripts/lint

# An archive for this machine.
dist:
	packaging/dist.sh

# The archives for every system.
release:
	packaging/dist.sh all
