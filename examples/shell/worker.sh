#!/bin/sh
# A stand-in for an agent. It cannot manage more than four records at once until some are done.
sleep 0.2
if [ $# -gt 4 ] && [ ! -s done.txt ]; then
  echo "error: ran out of context" >&2
  exit 1
fi
printf '%s\n' "$@" >>done.txt
