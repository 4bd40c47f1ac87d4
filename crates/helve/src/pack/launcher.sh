#!/bin/sh
# Runs this platform's build of the program that the first argument names.
set -eu
system_path=/usr/bin:/bin:${PATH:-}
folder=${0%/*}
name=$1
shift

machine=$(PATH=$system_path uname -sm)
case $machine in
  "Linux x86_64") builds=linux-x64 ;;
  "Linux aarch64") builds=linux-arm64 ;;
  "Darwin arm64") builds="darwin-arm64 darwin-x64" ;;
  "Darwin x86_64") builds=darwin-x64 ;;
  *) builds= ;;
esac

for build in $builds; do
  binary=$folder/$build/$name
  if [ -f "$binary" ]; then
    # A host may drop the execute bit when it unpacks the bundle.
    [ -x "$binary" ] || PATH=$system_path chmod u+x "$binary"
    exec "$binary" "$@"
  fi
done
echo "$name: this bundle has no build for $machine." >&2
exit 1
