#!/usr/bin/env bash
# Builds the whole binary for Windows, with no warning, and runs the tests that apply under Wine.
# It needs micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64. The arguments, if any,
# take the place of the packages to test.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly TARGET=x86_64-pc-windows-gnu
# Tests that need what Wine lacks.
readonly SKIPPED=(
  # Wine's cmd.exe expands the variables in a batch file's arguments a second time.
  a_percent_sign_passes_through_a_batch_file_unexpanded
)

for program in micromamba wine wineserver x86_64-w64-mingw32-gcc; do
  if ! command -v "$program" >/dev/null; then
    echo "$program is missing: install micromamba, wine, wine64 and gcc-mingw-w64-x86-64" >&2
    exit 1
  fi
done

# conda-forge has no standard library for this target, so it is built from the compiler's own source.
version=$(rustc --version | cut -d ' ' -f 2)
source=$PWD/interop/.windows/rust-src-$version
export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library
if [[ ! -d $__CARGO_TESTS_ONLY_SRC_ROOT ]]; then
  micromamba create --quiet --yes --no-deps --prefix "$source" --channel conda-forge "rust-src=$version"
fi

scratch=$(mktemp -d)
export WINEPREFIX=$scratch/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Without these three, Wine would offer to download Mono and Gecko, and write to the user's menus.
export WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
# The server is that of this prefix alone.
trap 'wineserver --kill || true; wineserver --wait || true; rm -rf "$scratch"' EXIT

if (($# == 0)); then set -- -p helve-cli -p helve-workspace -p helve-io; fi
options=(--locked -Zbuild-std --target "$TARGET" --all-features "$@" --tests)

cargo test "${options[@]}" --no-run --color never 2>&1 | tee "$scratch/build.log"
if grep -q '^warning' "$scratch/build.log"; then
  echo "the build for Windows has warnings" >&2
  exit 1
fi

wineboot --init
# Rust's standard library needs this, and Wine 8 does not have it.
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -e $random ]]; then
  x86_64-w64-mingw32-gcc -shared -o "$random" -x c - -ladvapi32 <<'END'
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) { return SystemFunction036(to, size); }
END
fi

cargo test "${options[@]}" --no-fail-fast -- "${SKIPPED[@]/#/--skip=}"
