#!/usr/bin/env bash
# Downloads the modules of each release in hack/releases.txt. A test builds those releases in the lab, which has no
# way out.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

while read -r _ commit; do
  git archive "$commit" go.mod go.sum | tar -x -C "$work"
  go -C "$work" mod download
done <hack/releases.txt
