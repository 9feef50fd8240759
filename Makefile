# Every target installs what it lacks, and says so first: see scripts/install.sh.

# MODE and AGENT choose the demo's sandbox mode and agent; BENCH selects benchmarks by name.
MODE :=
AGENT :=
BENCH := .
# ISSUES and SEED are the soak's.
ISSUES := 1000
SEED := 1

.PHONY: build demo quick test test-tools lint bench soak dist

build:
	@scripts/install.sh build
	CGO_ENABLED=0 go build -ldflags='-s -w' -o bin/paddock ./cmd/app

demo: build
	@scripts/install.sh demo
	bin/paddock demo $(if $(MODE),--mode $(MODE)) $(if $(AGENT),--agent $(AGENT))

quick:
	@scripts/install.sh quick
	@scripts/quick.sh

test: lint test-tools
	@scripts/with-engine.sh scripts/test.sh

test-tools:
	@scripts/install.sh test

lint:
	@scripts/install.sh lint
	@scripts/lint.sh

bench: test-tools
	@scripts/with-engine.sh scripts/bench.sh '$(BENCH)'

soak: test-tools
	@scripts/with-engine.sh scripts/soak.sh $(ISSUES) $(SEED)

dist:
	@scripts/install.sh build
	@scripts/dist.sh dist
