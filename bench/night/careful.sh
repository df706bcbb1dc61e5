#!/bin/sh
# The careful loop: one task a conversation, then the check, then commit or reset. Three tries a task.
. "$(dirname "$0")/ask.sh"
grep '^- \[ \]' TODO.md | while read -r task; do
    failure=
    for _ in 1 2 3; do
        ask "Do this task, and tick its box in TODO.md:
$task
$(echo "$failure" | tail -n 20)"
        failure=$(./check.sh 2>&1) && ! grep -qxFe "$task" TODO.md && git add -A && git commit -qm Task && break
        git reset -q --hard && git clean -qfd
    done
done
