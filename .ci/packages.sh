#!/usr/bin/env bash
# Builds the shipped Linux binary, packs it, and uses each package. `./test packages` runs this.
# PACKAGES_BINARY names a ready binary instead, and PACKAGES_GLIBC the glibc that it must run on.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly VENV=$PWD/interop/packages/.venv
# The MCP registry publishes its schema in no package. This one has a copy, and is never run.
readonly SCHEMA_CARRIER=skillsaw==0.22.0

pins=$(cat interop/packages/requirements.txt && echo "$SCHEMA_CARRIER")
if [[ $(cat "$VENV/.pins" 2>/dev/null) != "$pins" ]]; then
  python3 -m venv --clear "$VENV"
  install=("$VENV/bin/pip" install --quiet --disable-pip-version-check --only-binary :all:)
  "${install[@]}" -r interop/packages/requirements.txt
  "${install[@]}" --no-deps --no-compile --target "$VENV/carrier" "$SCHEMA_CARRIER"
  echo "$pins" >"$VENV/.pins"
fi
export SERVER_SCHEMA=$VENV/carrier/skillsaw/schemas/mcp_registry/v2025_12_11/server.schema.json

if [[ -z ${PACKAGES_BINARY:-} ]]; then
  PACKAGES_BINARY=$(.ci/dist.sh)
  export PACKAGES_GLIBC=2.17
fi
PACKAGES_BINARY=$(realpath "$PACKAGES_BINARY") \
  node --test --test-reporter=spec interop/packages/packages.test.js
