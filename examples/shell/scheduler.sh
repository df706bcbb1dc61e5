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
    needsPerson) { unstall status; echo "The last attempt ended with:"; tail "$output"; } >&2; exit 3 ;;
    wait) echo "wait: asking again in 10 seconds"; sleep 10; continue ;;
  esac

  # A record that was set aside may come back alone, for a last try.
  echo "work: ${batch[*]}"
  unstall append handoff -- "${batch[@]}" >/dev/null
  code=0; "$@" "${batch[@]}" >"$output" 2>&1 || code=$?
  case $code in
    0) unstall append progress --done -- "${batch[@]}"; unstall append stop --outcome "done" ;;
    75) unstall append stop --outcome providerError ;;
    *) unstall append stop --outcome failed --diagnosis "$output" ;;
  esac >/dev/null
done
