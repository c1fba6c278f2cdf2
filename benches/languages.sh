#!/bin/bash
# Prints the size, build time, start time and call cost of the guide's guardrail in each language.
# Usage: benches/languages.sh [BANISTER] [LANGUAGE...]
set -euo pipefail

banister=$(realpath "$(command -v "${1:-banister}")")
languages=("${@:2}")
[ ${#languages[@]} -gt 0 ] || languages=(rust python js)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export BANISTER_CACHE=$scratch/cache
unset CARGO_TARGET_DIR
calls=3000

milliseconds() {
  local start=${EPOCHREALTIME/[.,]/}
  "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && return 1; }
  echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

# The least of three runs on one core, so that calls do not overlap.
check() {
  for _ in 1 2 3; do
    milliseconds taskset -c 0 "$banister" check -g ids --jsonl "$1"
  done | sort -n | sed -n 1p
}

text="$(printf 'Some ordinary words. %.0s' {1..48})EMP-204817"
for ((id = 0; id <= calls; id++)); do echo "{\"id\": $id, \"text\": \"$text\"}"; done >"$scratch/many"
head -n 1 "$scratch/many" >"$scratch/one"

echo '| Language | Size, KiB | First build, ms | Rebuild, ms | Second start, ms | Call, µs |'
for language in "${languages[@]}"; do
  "$banister" plugin new "$scratch/$language/ids" --lang "$language" >/dev/null
  cd "$scratch/$language/ids"
  first=$(milliseconds "$banister" plugin build)
  sed -i 's/stands in place of/replaces/' "$(grep -rl --exclude-dir={.banister,target,node_modules,__pycache__} --exclude='*.wasm' 'stands in place of')"
  again=$(milliseconds "$banister" plugin build)
  one=$(check "$scratch/one")
  many=$(check "$scratch/many")
  echo "| $language | $(($(wc -c <ids.wasm) / 1024)) | $first | $again | $one | $(((many - one) * 1000 / calls)) |"
done
