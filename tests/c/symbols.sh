#!/usr/bin/env bash
# The library exports the functions of its header and nothing else, and finds all that it needs.
# usage: symbols.sh LIBRARY HEADER
set -euo pipefail
diff <(nm --dynamic --defined-only --format=just-symbols "$1" | sort) \
  <(grep -oP '^LABELFUSE_C_API .*?\Klabelfuse_\w+(?=\()' "$2" | sort)
if ldd -r "$1" | grep 'undefined symbol'; then exit 1; fi
