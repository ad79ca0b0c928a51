#!/usr/bin/env bash
# Installs what one of this package's checks needs, and runs it.
# Usage: check.sh NAME [GO TEST FLAGS], with a NAME that install.sh knows.
set -euo pipefail
cd "$(dirname "$0")"

name=${1:?name a check: docs/internals/testing.md lists them}
shift
./install.sh "$name"
exec go test -tags compat,regress -count=1 -timeout 30m -v -run "(?i)^Test$name" "$@" .
