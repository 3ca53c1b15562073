MODULE  := github.com/howdah-operator/howdah
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

export CGO_ENABLED := 0
# Builds then depend on no path, so every checkout shares one build cache.
export GOFLAGS += -trimpath

WITH_LAB := hack/lab/with-lab.sh

.DEFAULT_GOAL := help
# There is one lab per machine.
.NOTPARALLEL:
.PHONY: help build test lint vet generate verify-generated verify-api demo demo-failover e2e e2e-slow e2e-versions e2e-drivers test-lab chaos bench-failover bench-create \
	bench-scale bench-tenants bench-remote bench-upgrade bench-backup test-slow test-sweep simulate mutate fuzz lab-deps dist freeze test-release test-dockerfile test-cgroup2 \
	test-race bench-agent bench-clone bench-branch bench-restore

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/howdah and bin/lab
	go build -ldflags "-s -w -X $(MODULE)/pkg/internal/version.Version=$(VERSION)" -o bin/howdah ./cmd/howdah
	go build -o bin/lab ./hack/lab

dist: ## Write a release to dist/: programs, image, manifests, chart, checksums (VERSION, IMAGE, PLATFORMS)
	hack/deps.sh dist
	hack/dist.sh "$(VERSION)" dist

test: ## Run the unit and integration tests
	hack/deps.sh test
	go test -count=1 -timeout 30m ./...

test-race: ## Run them under the race detector, with the programs that they start (needs a C compiler)
	hack/deps.sh test
	CGO_ENABLED=1 go test -race -vet=off -count=1 -timeout 1h ./...

freeze: ## Write what this release stores, sends and names to test/testdata/releases (VERSION)
	hack/deps.sh test
	hack/freeze.sh "$(VERSION)"

test-slow: ## Run the agent's tests with the slow ones too, which need no lab
	hack/deps.sh test
	hack/deps.sh stores
	go test -tags slow -count=1 -timeout 1h ./pkg/internal/agent

test-sweep: ## Fail and crash the operator at each API call: alone in memory, then as a binary on a real server
	hack/deps.sh test
	go test -count=1 -v -timeout 2h ./pkg/internal/controller/sweep -runs 0
	go test -tags slow -count=1 -v -timeout 2h ./pkg/internal/controller/sweep -run TestRealOperator

# The linter's cache holds absolute paths under keys that hold none, so two checkouts cannot share it.
lint: ## Run golangci-lint on all code and tests, and actionlint on the workflows
	hack/deps.sh lint
	.deps/bin/actionlint
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache .deps/bin/golangci-lint run ./...

vet: ## Run go vet
	go vet -tags lab,slow ./...
	go vet -tags lab ./test/...

generate: ## Write the generated code and manifests
	hack/generate.sh

verify-generated: ## Fail if anything generated is stale
	hack/generate.sh --check

verify-api: ## Fail if pkg/api or pkg/client breaks programs written for an earlier release
	hack/apidiff.sh

simulate: ## Check the failover rules against a million random histories
	go test ./pkg/internal/consensus/simulation -v -run TestRandomHistories -timeout 0 -histories 1000000

fuzz: ## Run each fuzz target for FUZZ_SECONDS, or only those that match FUZZ
	hack/deps.sh test
	hack/fuzz.sh "$(FUZZ_SECONDS)" "$(FUZZ)"

mutate: ## Check that the simulation notices each rule's removal
	go test -tags slow ./pkg/internal/consensus/simulation -v -run TestMutants -timeout 0

# No module can be downloaded from inside the lab, so go list fetches them first.
lab-deps: build
	hack/deps.sh lab
	go list -tags lab,slow -deps -test ./test/... ./hack/... >/dev/null

demo: lab-deps ## Start the lab and a cluster in it, and leave both running (as root)
	hack/demo.sh

demo-failover: ## Cut the power to the demo's primary while a client writes (as root)
	hack/demo-failover.sh

e2e: lab-deps ## Run the end-to-end tests (as root; E2E_FLAGS)
	$(WITH_LAB) bin/lab exec -- go test -tags lab -count=1 -v -timeout 45m ./test/e2e $(E2E_FLAGS)

e2e-slow: lab-deps ## Run them with the slow ones too (as root; E2E_FLAGS)
	hack/release-modules.sh
	$(WITH_LAB) --image patroni --image postgres-15 bin/lab exec -- go test -tags lab,slow -count=1 -v -timeout 2h ./test/e2e $(E2E_FLAGS)

e2e-versions: lab-deps ## Run the core and an upgrade on each version of PostgreSQL (as root; VERSIONS, E2E_FLAGS)
	$(WITH_LAB) --image postgres-15 bin/lab exec -- go test -tags lab,slow -count=1 -v -timeout 1h ./test/e2e \
		-run 'TestEachVersion/$(VERSIONS)' $(E2E_FLAGS)

e2e-drivers: lab-deps ## Run real drivers through switchovers, as docs/drivers.md configures them (as root; E2E_FLAGS)
	hack/deps.sh drivers
	go -C test/drivers/programs/go build -o $(CURDIR)/bin/drivers/ ./pgx ./pq
	go -C test/drivers/programs/go build -modfile pq-1.10.mod -o $(CURDIR)/bin/drivers/pq-1.10 ./pq
	$(WITH_LAB) bin/lab exec -- go test -tags lab -count=1 -v -timeout 20m ./test/drivers $(E2E_FLAGS)

test-lab: lab-deps ## Test the lab itself, replacing any that is running (as root)
	go test -tags lab -count=1 -v -timeout 10m ./hack/lab

test-release: ## Test make dist for this platform, and go install from a git URL
	hack/deps.sh dist
	go test -tags slow -count=1 -v -timeout 30m ./test/release

test-dockerfile: ## Build the Dockerfile with buildah, on base images made here (as root)
	hack/deps.sh buildah
	hack/dockerfile.sh

test-cgroup2: lab-deps ## Start the lab under QEMU, on Debian's kernel and cgroup v2 (as root)
	hack/deps.sh qemu
	hack/cgroup2/run.sh

chaos: lab-deps ## Inject random faults under load (as root; CHAOS_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/chaos $(CHAOS_FLAGS)

bench-failover: lab-deps ## Measure failover, beside Patroni (as root; BENCH_FLAGS)
	$(WITH_LAB) --image patroni bin/lab exec -- go run -tags lab ./test/bench/failover $(BENCH_FLAGS)

bench-create: lab-deps ## Measure the time from apply to Ready (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/create $(BENCH_FLAGS)

bench-tenants: lab-deps ## Measure how quickly tenants become Ready (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/tenants $(BENCH_FLAGS)

bench-upgrade: lab-deps ## Measure the gap in writes of a major upgrade (as root; BENCH_FLAGS)
	$(WITH_LAB) --image postgres-15 bin/lab exec -- go run -tags lab ./test/bench/upgrade $(BENCH_FLAGS)

bench-agent: lab-deps ## Measure agents at rest, and pgbench beside plain PostgreSQL (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/agent $(BENCH_FLAGS)

bench-backup: lab-deps ## Measure backup and restore, beside pg_basebackup (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/backup $(BENCH_FLAGS)

bench-restore: lab-deps ## Measure the restore of one database, alone and beside ten times as much (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/restore $(BENCH_FLAGS)

bench-clone: lab-deps ## Measure cloning beside pg_basebackup, and a crashed primary's return (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/clone $(BENCH_FLAGS)

bench-branch: lab-deps ## Measure the time to a Ready branch at 1 and 10 GiB, beside a restore (as root; BENCH_FLAGS)
	$(WITH_LAB) bin/lab exec -- go run -tags lab ./test/bench/branch $(BENCH_FLAGS)

bench-remote: build ## Measure mirroring with half of the remotes frozen (BENCH_FLAGS)
	hack/deps.sh test
	go run ./test/bench/remote $(BENCH_FLAGS)

bench-scale: build ## Measure the operator with 200 and 2,000 clusters, or under churn (BENCH_FLAGS)
	hack/deps.sh test
	go run ./test/bench/scale $(BENCH_FLAGS)
