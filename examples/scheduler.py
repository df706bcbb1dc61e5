"""A complete scheduler: `python scheduler.py QUEUE COMMAND...` runs `COMMAND RECORD` until it passes."""

import subprocess
import sys
import time
from contextlib import suppress

import unstall

queue, *command = sys.argv[1:]
log = unstall.open()

while (plan := log.plan(queue)).next in ("work", "wait"):
    if plan.next == "wait":
        time.sleep(10)
        continue
    print(f"{plan.action}: {', '.join(plan.selected)}")
    last_failure = str(plan.last_failure or "").encode()
    # A failure is logged with its diagnosis. Later plans cut the batch, or set a record aside.
    with suppress(subprocess.CalledProcessError), log.attempt(plan.selected) as attempt:
        for record in plan.selected:
            subprocess.run([*command, record], input=last_failure, capture_output=True, check=True)
            attempt.progress(record, done=True)

print(log.report())
sys.exit(f"stuck: {', '.join(plan.stuck)}" if plan.stuck else 0)
