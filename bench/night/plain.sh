#!/bin/sh
# The plain loop: until every box is ticked, but for at most two conversations a task.
. "$(dirname "$0")/ask.sh"
for _ in $(seq $((2 * $(grep -c '^- \[ \]' TODO.md)))); do
    grep -q '^- \[ \]' TODO.md || break
    ask 'Do the next task in TODO.md, and tick its box.'
done
