"""Drives the real Codex and Claude Code through a queue, against a mock model.

    cargo test --test run -- --ignored --nocapture

It installs both from npm into a throwaway folder. They run with an empty home and a made-up key, never as
root, in a network namespace that has only loopback. It needs Linux, npm, `unshare` and `ip`.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from mock_model import MockModel

CODEX_CONFIG = """
model = "gpt-5.5"
model_provider = "mock"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false }}
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
OPTIONS = {
    "codex": ["--", "--sandbox", "danger-full-access"],
    "claude": [
        "--max-cost",
        "5",
        "--",
        "--permission-mode",
        "acceptEdits",
        "--allowedTools",
        "Read,Edit,Bash",
    ],
}
QUIET = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"]


def install_and_isolate(unstall):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        subprocess.run(
            ["npm", "install", "--prefix", root, "@openai/codex", "@anthropic-ai/claude-code"], check=True
        )
        for file in [unstall, __file__, Path(__file__).with_name("mock_model.py")]:
            shutil.copy(file, root)
        if os.geteuid() == 0:
            os.chown(root, 65534, 65534)
            enter, drop = "--net", "setpriv --reuid 65534 --regid 65534 --clear-groups"
        else:
            enter, drop = "-rn", "unshare --map-user 1000 --map-group 1000"
        path = f"PATH={root}/node_modules/.bin:{Path(shutil.which('node')).parent}:/usr/bin:/bin"
        inside = ["env", "-i", path, "python3", "-B", root / Path(__file__).name, "--isolated"]
        script = f'ip link set lo up && exec {drop} "$@"'
        return subprocess.run(["unshare", enter, "sh", "-c", script, "sh", *inside], cwd=root).returncode


def drive(agent):
    root = Path.cwd()
    assert Path(shutil.which(agent)).is_relative_to(root), "only a fresh copy may be run"
    model = MockModel()
    threading.Thread(target=model.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{model.server_port}"
    home, project = root / agent / "home", root / agent / "project"
    (home / ".codex").mkdir(parents=True)
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url))
    (project / ".unstall").mkdir(parents=True)
    (project / "TODO.md").write_text("".join(f"- [ ] task{n}\n" for n in range(1, 5)))
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "TZ": "UTC",
    }
    env |= {
        "MOCK_API_KEY": "made-up-key",
        "CLAUDE_CODE_OAUTH_TOKEN": "made-up-key",
        "ANTHROPIC_BASE_URL": url,
    }
    env |= dict.fromkeys([*QUIET, "DISABLE_AUTOUPDATER"], "1")

    def run(*command):
        return subprocess.run(command, cwd=project, env=env, stdout=subprocess.PIPE, text=True, timeout=600)

    flags = ["--queue", "TODO.md", "--batch", "2", "--backoff", "2s", "--max-attempts", "4", "--json"]
    ran = run(
        root / "unstall",
        "run",
        *flags,
        "--check",
        'test -e "$UNSTALL_RECORD.txt"',
        "--agent",
        agent,
        *OPTIONS[agent],
    )

    events = [json.loads(line) for line in (project / ".unstall/events.jsonl").read_text().splitlines()]
    stops = [event for event in events if event["type"] == "stop"]
    assert ran.returncode == 0 and json.loads(ran.stdout)["finished"] == 4, ran.stdout
    assert [stop["outcome"] for stop in stops] == ["providerError", "done", "done"], stops
    first, resumed, fresh = (stop["meta"]["conversation"] for stop in stops)
    assert first == resumed != fresh and "touch $t.txt" in model.requests[2], (
        "the conversation was not resumed"
    )
    assert sum(event["type"] == "providerWait" for event in events) == 1, "tool output was taken for a wait"
    assert agent != "claude" or json.loads(ran.stdout)["costUsd"] > 0
    assert run(root / "unstall", "verify").returncode == 0
    print("passed:", run(agent, "--version").stdout.strip(), flush=True)


if __name__ == "__main__":
    if sys.argv[1] != "--isolated":
        sys.exit(install_and_isolate(sys.argv[1]))
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    assert os.geteuid() != 0
    for agent in OPTIONS:
        drive(agent)
