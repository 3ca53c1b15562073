version: "2"

run:
  build-tags: [lab, slow]
  timeout: 10m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/howdah-operator/howdah]

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd, then controller or agent, then the leaf packages.
    depguard:
      rules:
        everywhere:
          list-mode: lax
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: the controllers use client-go directly}
        below-cmd:
          list-mode: lax
          files: ["**/pkg/internal/**", "**/pkg/api/**", "**/pkg/client/**", "!$test"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/cmd, desc: only main imports the commands}
        consensus:
          list-mode: strict
          files: ["**/pkg/internal/consensus/*.go", "!$test"]
          # time is here for time.Duration. The rules read no clock.
          allow: [bytes$, cmp$, encoding, errors$, fmt$, hash, iter$, maps$, math$, math/bits$, slices$, sort$, strconv$,
            strings$, time$, unicode, github.com/howdah-operator/howdah/pkg/internal/consensus]
        # Every type on the wire is defined in agentapi or consensus.
        agentapi:
          list-mode: strict
          files: ["**/pkg/internal/agentapi/*.go", "!$test"]
          allow: [$gostd, github.com/howdah-operator/howdah/pkg/internal/consensus$,
            github.com/howdah-operator/howdah/pkg/internal/naming$]
        no-kubernetes:
          list-mode: lax
          files:
            - "**/pkg/internal/consensus/**"
            - "**/pkg/internal/postgres/**"
            - "**/pkg/internal/pgimport/**"
            - "**/pkg/internal/pgpartial/**"
            - "**/pkg/internal/pgsession/**"
            - "**/pkg/internal/pgbackrest/**"
            - "**/pkg/internal/pgbouncer/**"
            - "**/pkg/internal/pki/**"
            - "**/pkg/internal/exporter/**"
          deny:
            - {pkg: k8s.io, desc: this package knows no Kubernetes}
            - {pkg: sigs.k8s.io, desc: this package knows no Kubernetes}
            - {pkg: github.com/howdah-operator/howdah/pkg/api, desc: this package knows no Kubernetes}
            - {pkg: github.com/howdah-operator/howdah/pkg/client, desc: this package knows no Kubernetes}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta, desc: this package knows no Kubernetes}
        health:
          list-mode: lax
          files: ["**/pkg/internal/health/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: pure packages import this one}
            - {pkg: github.com/howdah-operator/howdah/pkg/client, desc: pure packages import this one}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal, desc: pure packages import this one}
        kube:
          list-mode: lax
          files: ["**/pkg/internal/kube/**", "!$test"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/reconcile, desc: "reconcile imports kube, not the reverse"}
        portable:
          list-mode: lax
          files: ["**/pkg/**", "!**/pkg/internal/agent/**", "!**/*_linux.go", "!$test"]
          deny:
            - {pkg: golang.org/x/sys/unix, desc: "the command line builds for Windows: use pkg/internal/system"}
            - {pkg: github.com/google/renameio, desc: "the command line builds for Windows: use pkg/internal/system"}
        leaves:
          list-mode: lax
          files: ["**/pkg/internal/**", "!**/pkg/internal/controller/**", "!**/pkg/internal/agent/**", "!$test"]
          allow: [github.com/howdah-operator/howdah/pkg/internal/agentapi]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/controller, desc: a leaf package imports no controller}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agent, desc: a leaf package knows only agentapi}
        cluster-is-pure:
          list-mode: lax
          files: ["**/pkg/internal/cluster/**", "!$test"]
          deny:
            - {pkg: context, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
            - {pkg: k8s.io/client-go, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
            - {pkg: k8s.io/utils/clock, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
            - {pkg: github.com/howdah-operator/howdah/pkg/client, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/kube, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/pooling, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/reconcile, desc: "these packages only decide: the controller has the clients, the queue and the clock"}
        cluster-state:
          list-mode: lax
          files: ["**/pkg/internal/cluster/state/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/status, desc: "imports run from status to state, validation and resources"}
        cluster-validation:
          list-mode: lax
          files: ["**/pkg/internal/cluster/validation/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/state, desc: "imports run from status to state, validation and resources"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/status, desc: "imports run from status to state, validation and resources"}
        cluster-resources:
          list-mode: lax
          files: ["**/pkg/internal/cluster/resources/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/validation, desc: "imports run from status to state, validation and resources"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/state, desc: "imports run from status to state, validation and resources"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/status, desc: "imports run from status to state, validation and resources"}
        cluster-rollout:
          list-mode: lax
          files: ["**/pkg/internal/cluster/rollout/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/cluster/, desc: a rollout is decided from plain values}
        commands:
          list-mode: lax
          files: ["**/pkg/cmd/**", "!**/pkg/cmd/operator/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/controller, desc: "only the operator command runs controllers: use pkg/internal/cluster"}
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/reconcile, desc: "only the operator command runs controllers: use pkg/internal/health"}
        workstation:
          list-mode: lax
          files: ["**/pkg/cmd/cli/**", "**/pkg/cmd/internal/**"]
          allow: [github.com/howdah-operator/howdah/pkg/internal/agentapi]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agent, desc: a command on a workstation knows only agentapi}
        controllers:
          list-mode: lax
          files: ["**/pkg/internal/controller/**"]
          allow: [github.com/howdah-operator/howdah/pkg/internal/agentapi]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agent, desc: a controller knows only agentapi}
        controllers-apart:
          list-mode: lax
          files: ["**/pkg/internal/controller/**", "!$test"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/controller/, desc: controllers do not import each other}
        agent:
          list-mode: lax
          files: ["**/pkg/internal/agent/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/controller, desc: the agent works without the operator}
        # Only the loop imports instance, kubeclient and peers, so no subsystem can change who is primary.
        agent-subsystems:
          list-mode: lax
          files: ["**/pkg/internal/agent/*/*.go"]
          allow:
            - github.com/howdah-operator/howdah/pkg/internal/agentapi
            - github.com/howdah-operator/howdah/pkg/internal/agent/config
            - github.com/howdah-operator/howdah/pkg/internal/agent/diag
            - github.com/howdah-operator/howdah/pkg/internal/agent/pgconf
            - github.com/howdah-operator/howdah/pkg/internal/agent/restore
            - github.com/howdah-operator/howdah/pkg/internal/agent/snapshot
            - github.com/howdah-operator/howdah/pkg/internal/agent/syncutil
            - github.com/howdah-operator/howdah/pkg/internal/agent/tasks
            - github.com/howdah-operator/howdah/pkg/internal/agent/volume
            - github.com/howdah-operator/howdah/pkg/internal/agent/wal
            - github.com/howdah-operator/howdah/pkg/internal/agent/watchdog
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agent, desc: declare an interface and let the loop pass it in}
        agent-base:
          list-mode: lax
          files: ["**/pkg/internal/agent/{config,diag,pgconf,snapshot,syncutil,volume,wal}/*.go"]
          allow:
            - github.com/howdah-operator/howdah/pkg/internal/agentapi
            - github.com/howdah-operator/howdah/pkg/internal/agent/diag
            - github.com/howdah-operator/howdah/pkg/internal/agent/syncutil
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agent, desc: every subsystem may import this package}
        agent-watchdog:
          list-mode: lax
          files: ["**/pkg/internal/agent/*/*.go", "!**/pkg/internal/agent/instance/*.go"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal/agent/watchdog, desc: the watchdog can make a primary resign}
        agent-kubeclient:
          list-mode: lax
          files: ["**/pkg/internal/agent/*/*.go", "!**/pkg/internal/agent/kubeclient/*.go"]
          deny:
            - {pkg: k8s.io/client-go, desc: only kubeclient talks to the API server}
        black-box:
          list-mode: lax
          files: ["${config-path}/test/**"]
          deny:
            - {pkg: github.com/howdah-operator/howdah/pkg/internal, desc: these tests use only the binary and the public API}
            - {pkg: github.com/howdah-operator/howdah/pkg/cmd, desc: these tests use only the binary and the public API}
            - {pkg: github.com/howdah-operator/howdah/hack, desc: these tests drive the lab through its binary}
