#!/usr/bin/env bash
# Builds the fuzz targets and runs each for some seconds: `fuzz/run.sh 180 patch repair`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: fuzz/run.sh SECONDS [TARGET]..." >&2
  exit 2
fi
seconds=$1
shift
targets=("$@")
if (($# == 0)); then mapfile -t targets < <(ls seeds); fi

RUSTC_WRAPPER=$PWD/instrument.sh cargo build --target-dir target "${targets[@]/#/--bin=}"

for target in "${targets[@]}"; do
  echo "== $target"
  mkdir -p "corpus/$target" "artifacts/$target"
  "target/debug/$target" "corpus/$target" "seeds/$target" -dict=words.dict \
    -artifact_prefix="artifacts/$target/" -max_total_time="$seconds" \
    -max_len=4096 -rss_limit_mb=1024 -timeout=20 -print_final_stats=1
done
