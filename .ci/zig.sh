# shellcheck shell=bash
# Sourced from the root: puts Zig and cargo-zigbuild on the path, from under interop/.zig.
zig_tools=$PWD/interop/.zig
mapfile -t zig_pins <.ci/zig.txt
if [[ $(cat "$zig_tools/.pins" 2>/dev/null) != "${zig_pins[*]}" ]]; then
  python3 -m venv --clear "$zig_tools"
  "$zig_tools/bin/pip" install --quiet --disable-pip-version-check "${zig_pins[@]}" >&2
  echo "${zig_pins[*]}" >"$zig_tools/.pins"
fi
export PATH=$zig_tools/bin:$PATH
export CARGO_ZIGBUILD_CACHE_DIR=$zig_tools/cache ZIG_GLOBAL_CACHE_DIR=$zig_tools/cache/zig
