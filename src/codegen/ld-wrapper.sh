#!/bin/sh
# Wraps the linker when the library is linked. It swaps rustc's version script, which has no versions and
# cannot be combined with another, for ours, and keeps a copy of the library for the command to embed.
set -eu
here=$(dirname "$0")

previous=
for argument; do
    shift
    [ "$previous" != -o ] || output=$argument
    previous=$argument
    case $argument in
        --version-script=* | --no-undefined-version) ;;
        *) set -- "$@" "$argument" ;;
    esac
done

# The compiler knows its target's linker. COMPILER_PATH would lead it back to this script.
compiler='@COMPILER@'
linker=$(unset COMPILER_PATH && "${COLLECT_GCC:-$compiler}" -print-prog-name=ld.bfd)
"$linker" "$@" --version-script="$here/exports.map"
cp "$output" "$here/@CARRIED@"
