#!/usr/bin/env bash
# Fails if pkg/api or pkg/client has changed in a way that breaks a program written for an earlier release, or if they
# cannot be compared. hack/apidiff-accepted.txt lists the exceptions.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

# The commits of releases. One that is not listed is found by its tag.
declare -A commits
while read -r release commit; do commits[$release]=$commit; done <hack/releases.txt

module=$(go list -m)
apidiff=$PWD/bin/tools/apidiff
go -C hack/tools build -o "$apidiff" golang.org/x/exp/cmd/apidiff

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# apidiff -m takes every package below a path. The rest of the module is left out, so that one run covers both trees.
describe() { # DIRECTORY
  (cd "$1" && "$apidiff" -m -w "$1.api" "$module/pkg")
}

public=(go.mod go.sum pkg/api pkg/client)
mkdir "$work/current"
tar -c "${public[@]}" | tar -x -C "$work/current"
describe "$work/current"

broken=0
for frozen in test/testdata/releases/v*; do
  release=${frozen##*/}
  commit=$(git rev-parse --quiet --verify "${commits[$release]:-refs/tags/$release}^{commit}") || {
    echo "Cannot compare with $release, because this clone lacks its commit." \
      "Fetch the whole history with its tags, or list the commit in hack/releases.txt" >&2
    exit 1
  }
  mkdir "$work/$release"
  git archive "$commit" "${public[@]}" | tar -x -C "$work/$release"
  describe "$work/$release"
  # apidiff exits with 0 whatever it finds.
  "$apidiff" -m -incompatible "$work/$release.api" "$work/current.api" >"$work/changes"
  changes=$(grep -vxFf hack/apidiff-accepted.txt "$work/changes") || (($? == 1))
  if [[ $changes ]]; then
    printf 'These changes break programs written for %s:\n%s\n' "$release" "$changes" >&2
    broken=1
  else
    echo "pkg/api and pkg/client are compatible with $release"
  fi
done
exit "$broken"
