#!/usr/bin/env bash
# Usage: scheduler.sh QUEUE WORKER...
# The worker gets a batch as its arguments, and exits 0 if it finished them all, or 75 if rate-limited.
set -euo pipefail
queue=$1; shift
output=$(mktemp); trap 'rm -f "$output"' EXIT

while true; do
  plan=$(unstall plan --queue "$queue" --lines)
  batch=(); { read -r next; while IFS= read -r record; do batch+=("$record"); done; } <<<"$plan"
  case $next in
    finished) exit 0 ;;
    needsPerson) unstall status; exit 3 ;;
    wait) sleep 10; continue ;;
  esac

  echo "Handing over ${#batch[@]} records"
  unstall append handoff -- "${batch[@]}" >/dev/null
  code=0; "$@" "${batch[@]}" >"$output" 2>&1 || code=$?
  case $code in
    0) unstall append progress --done -- "${batch[@]}"; unstall append stop --outcome "done" ;;
    75) unstall append stop --outcome providerError; unstall append providerWait --seconds 60 ;;
    *) unstall append stop --outcome failed --diagnosis "$output" ;;
  esac >/dev/null
done
