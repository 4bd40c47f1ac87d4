#!/usr/bin/env bash
# Packages the crates. Then, outside the checkout, it installs the binary and builds the README's
# example: once from the packages, and once from a git URL, which has only what is committed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# One folder and one profile for every build, so that they share their dependencies.
# It is new each time, as cargo takes a package that it has built once to be the same for good.
export CARGO_TARGET_DIR=$scratch/target CARGO_PROFILE_DEV_DEBUG=false
version=$(cargo pkgid -p helve | sed 's/.*[#@]//')

expect() {
  local wanted=$1 got
  shift
  got=$("$@")
  if [[ $got != "$wanted" ]]; then
    echo "$*: printed '$got', and not '$wanted'" >&2
    return 1
  fi
}

# The arguments are those of `cargo install`.
try_binary() {
  local helve=$scratch/installed/bin/helve project
  cargo install --debug --force --root "$scratch/installed" "$@"
  project=$(mktemp -d -p "$scratch")
  echo "sow beans" >"$project/notes.txt"
  (
    cd "$project"
    expect "helve $version" "$helve" --version
    expect "notes.txt:1:sow beans" "$helve" grep beans --output-mode content
    # This writes out the bridge, which the binary holds.
    HOME=$scratch "$helve" install pi
    grep -q "^export function extension" .pi/extensions/*/bridge/pi.js
  )
}

# The first argument is the dependency on helve, and the rest are for cargo.
try_library() {
  local dependency=$1 crate
  shift
  crate=$(mktemp -d -p "$scratch")
  mkdir "$crate/src"
  printf '[package]\nname = "words"\nedition = "2024"\n[dependencies]\nhelve = %s\n' \
    "$dependency" >"$crate/Cargo.toml"
  cp "$checkout/crates/helve/examples/words.rs" "$crate/src/main.rs"
  cp "$checkout/Cargo.lock" "$crate"
  expect "ho ho ho" cargo run --manifest-path "$crate/Cargo.toml" "$@" -- repeat ho --times 3
}

cargo package --locked --workspace --exclude helve-testkit --allow-dirty

# Until they are published, the packages stand in for the registry's.
patches=()
for folder in crates/*; do
  name=${folder#crates/}
  if [[ $name == helve-testkit ]]; then continue; fi
  tar -xzf "$CARGO_TARGET_DIR/package/$name-$version.crate" -C "$scratch"
  for file in LICENSE-APACHE LICENSE-MIT README.md; do cmp "$file" "$scratch/$name-$version/$file"; done
  if [[ $name != helve-cli ]]; then
    patches+=(--config "patch.crates-io.$name.path = '$scratch/$name-$version'")
  fi
done

commit=$(git rev-parse HEAD)
cd "$scratch"
try_binary --offline --path "helve-cli-$version" "${patches[@]}"
try_library "'$version'" "${patches[@]}"
try_binary --locked --git "file://$checkout" --rev "$commit" helve-cli
try_library "{ git = 'file://$checkout', rev = '$commit' }"
