#!/usr/bin/env bash
# A rustc wrapper that adds libFuzzer's coverage counters to Helve's crates and to no others.
if [[ ${CARGO_PKG_NAME:-} == helve* && $CARGO_PKG_NAME != helve-macros && -n ${CARGO_CRATE_NAME:-} ]]; then
  exec "$@" -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares}
fi
exec "$@"
