"""A complete scheduler: `python scheduler.py QUEUE COMMAND...` runs `COMMAND RECORD` until it passes."""

import subprocess
import sys
import time
from contextlib import suppress

import unstall

queue, *command = sys.argv[1:]
log = unstall.open()
while (plan := log.plan(queue)).next in ("work", "wait"):
    print(f"{plan.next}: {plan.reason}")
    if plan.next == "wait":
        time.sleep(max(0, plan.not_before.timestamp() - time.time()) if plan.not_before else 10)
        continue
    last_failure = str(plan.last_failure or "").encode()
    # A failure is logged with its diagnosis. Later plans cut the batch, or set a record aside.
    with suppress(subprocess.CalledProcessError), log.attempt(plan.selected) as attempt:
        for record in plan.selected:
            done = subprocess.run([*command, record], input=last_failure, capture_output=True)
            if done.returncode == 75:  # The command was rate-limited.
                attempt.stop("providerError")
            done.check_returncode()
            attempt.progress(record, done=True)

print(log.report())
sys.exit(0 if plan.next == "finished" else "\n  ".join([plan.reason, *plan.stuck]))
