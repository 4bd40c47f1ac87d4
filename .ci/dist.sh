#!/usr/bin/env bash
# Builds the binary that is shipped for a target, by default this machine's, and prints its path.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly GLIBC=2.17
target=${1:-$(rustc --print host-tuple)}
cargo_home=${CARGO_HOME:-$HOME/.cargo}
root=$PWD
build=(build --target "$target")
binary=${CARGO_TARGET_DIR:-$PWD/target}/$target/dist/helve
flags=()
case $target in
  *-linux-gnu)
    # shellcheck source=.ci/zig.sh
    source .ci/zig.sh
    build=(zigbuild --target "$target.$GLIBC")
    ;;
  *-windows-msvc)
    # Otherwise it would need the Visual C++ runtime to be installed.
    flags+=(-Ctarget-feature=+crt-static)
    binary+=.exe
    cargo_home=$(cygpath -w "$cargo_home") root=$(cygpath -w "$root")
    ;;
esac

# The place of each panic would name this machine's folders.
flags+=("--remap-path-prefix=$root=/helve" "--remap-path-prefix=$cargo_home=/cargo")
flags+=("--remap-path-prefix=$(rustc --print sysroot)=/rust")
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS MSYS2_ENV_CONV_EXCL=CARGO_ENCODED_RUSTFLAGS
if [[ $target != *-msvc ]]; then
  export CC_SHELL_ESCAPED_FLAGS=1
  export CFLAGS="'-ffile-prefix-map=$root=/helve' '-ffile-prefix-map=$cargo_home=/cargo'"
fi

cargo "${build[@]}" --locked --profile dist --package helve-cli >&2
if grep -qF -e "$cargo_home/" -e "$root/" -e "$cargo_home\\" -e "$root\\" "$binary"; then
  echo "$binary names a folder of this machine" >&2
  exit 1
fi
echo "$binary"
