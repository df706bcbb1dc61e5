"""Drives the real Codex, Claude Code, Gemini CLI and opencode through queues, against a scripted model.

    cargo test --test run real_agents -- --ignored --nocapture

It installs them from npm into a throwaway folder. They run with an empty home and a made-up key, never as
root, in a network namespace that has only loopback. It needs Linux, npm, git, `unshare` and `ip`.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from mock_model import MockModel, Refusal, Reply, usage_limit

PACKAGES = {
    "codex": "@openai/codex",
    "claude": "@anthropic-ai/claude-code",
    "gemini": "@google/gemini-cli",
    "opencode": "opencode-ai",
}
# What docs/agents.md gives, for the command `./do`.
PERMISSIONS = {
    "codex": "--sandbox workspace-write",
    "claude": "--permission-mode acceptEdits --allowedTools 'Bash(./do *)'",
    "gemini": "--skip-trust --approval-mode auto_edit --allowed-tools 'run_shell_command(./do)'",
    "opencode": "",
}
SWITCHED_ON = """
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER
    OPENCODE_PURE OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_DEFAULT_PLUGINS
    OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_DISABLE_CLAUDE_CODE
"""
CODEX_CONFIG = """
model = "gpt-5.5"
model_provider = "mock"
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
GEMINI_CONFIG = {
    "model": {"name": "gemini-2.5-pro"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
SCRIPTS = {
    "check": '! grep -s botched *.txt || { echo "error: a file is $((6 * 7)) ways wrong"; exit 1; }\n'
    "echo All is well",
    # Its output would pass for a limit and a statement, if a tool's output were read.
    "do": 'sleep "${3:-0}"; echo "$2" > "$1.txt"\n'
    'sed -i "s/. . Write $1/[x] Write $1/" TODO.md; sleep 1; echo "BLOCKED: rate limit exceeded"',
}
DONE = Reply("Done.")


class Night:
    """A repository with a queue, a home for the agents, and a model that gives `replies` in turn."""

    def __init__(self, tasks, replies, opencode_permission=None):
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        home, self.project = folder / "home", folder / "project"
        replies = iter(replies)
        self.model = MockModel(lambda _: self.resolve(next(replies, DONE)))
        url = self.model.url
        opencode = {
            "model": "anthropic/claude-mock",
            "provider": {
                "anthropic": {
                    "options": {"baseURL": f"{url}/v1", "apiKey": "made-up-key"},
                    # Its own list of models changes with each release.
                    "models": {"claude-mock": {}},
                }
            },
            "permission": opencode_permission or {},
        }
        files = {
            home / ".codex/config.toml": CODEX_CONFIG.format(url=url),
            home / ".gemini/settings.json": json.dumps(GEMINI_CONFIG),
            home / ".config/opencode/opencode.json": json.dumps(opencode),
            home / ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n",
            self.project / "TODO.md": "".join(f"- [ ] Write {task}\n" for task in tasks),
            self.project / "private": "not for the model",
        } | {self.project / name: f"#!/bin/sh\n{script}\n" for name, script in SCRIPTS.items()}
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self.env |= dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], url)
        self.env |= dict.fromkeys(
            ["MOCK_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "GEMINI_API_KEY"], "made-up-key"
        )
        self.env |= dict.fromkeys(SWITCHED_ON.split(), "1")
        self.call("sh", "-c", "git init -q && git add . && git commit -qm start").check_returncode()

    def resolve(self, reply):
        return reply(self) if callable(reply) else reply

    def call(self, *command):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=self.project, env=self.env, text=True, timeout=600, **pipes)

    def run(self, agent, code, flags="", permissions=None):
        """Runs the queue, expects the exit code `code`, and returns all that the run printed."""
        permissions = PERMISSIONS[agent] if permissions is None else permissions
        command = f"run --queue TODO.md --check ./check --batch 2 --max-attempts 5 --agent {agent} {flags}"
        ran = self.call("unstall", *shlex.split(command), "--", *shlex.split(permissions))
        assert ran.returncode == code, f"exit code {ran.returncode}, not {code}:\n{ran.stdout}"
        assert self.call("unstall", "verify").returncode == 0
        return ran.stdout

    def events(self, kind):
        lines = (self.project / ".unstall/events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["type"] == kind]

    def attempts(self, key):
        """Returns a field of each attempt's `stop`, or of its usage."""
        return [(stop["usage"] | stop).get(key) for stop in self.events("stop") if "usage" in stop]

    def read(self, name):
        return (self.project / name).read_text()


def shell(agent, command, **more):
    return {
        "codex": Reply("", "exec_command", {"cmd": command}),
        "claude": Reply("", "Bash", {"command": command, **more}),
        "gemini": Reply("", "run_shell_command", {"command": command}),
        "opencode": Reply("", "bash", {"command": command, "description": "Work"}),
    }[agent]


def write(agent, name):
    patch = f"*** Begin Patch\n*** Add File: {name}\n+text\n*** End Patch\n"
    return lambda night: {
        "codex": Reply("", "apply_patch", {"input": patch}),
        "claude": Reply("", "Write", {"file_path": f"{night.project}/{name}", "content": "text\n"}),
        "gemini": Reply("", "write_file", {"file_path": f"{night.project}/{name}", "content": "text\n"}),
        "opencode": Reply("", "write", {"filePath": f"{night.project}/{name}", "content": "text\n"}),
    }[agent]


def a_botched_task_is_parked_and_retried_in_its_conversation(agent):
    first = [write(agent, "note"), shell(agent, "./do a good"), shell(agent, "./do b botched"), DONE]
    night = Night(["a like @private does", "b"], [*first, shell(agent, "./do b good")])
    night.run(agent, 0)
    assert [night.read(name) for name in ["note", "a.txt", "b.txt"]] == ["text\n", "good\n", "good\n"]
    assert [len(park["records"]) for park in night.events("park")] == [1]
    botched, retried = night.attempts("conversation")
    retry = night.model.requests[len(first)]
    assert botched == retried and "./do b botched" in retry, "the conversation was not resumed"
    assert "42 ways wrong" in retry, "the retry was not told what failed"
    assert not night.events("providerWait"), "a tool's output was taken for a wait"
    assert "not for the model" not in "".join(night.model.requests), "the prompt attached a file"
    assert [tokens["input"] for tokens in night.attempts("tokens")] == [4000, 2000]


def a_denial_ends_the_run_with_the_option_to_add(agent):
    night = Night(["a", "b", "c"], [write(agent, "note"), Reply("I was not allowed.")] * 9, {"edit": "ask"})
    printed = night.run(agent, 4, permissions="")
    assert len(night.attempts("outcome")) <= 2 and not night.events("setAside")
    advice = re.search(r"`(?:-- |(?=--auto))(.+?)`", printed)
    assert advice, printed

    replies = [write(agent, "note"), shell(agent, "./check"), Reply("BLOCKED: the test is over")]
    night = Night(["a"], replies, {"edit": "ask"})
    printed = night.run(agent, 3, permissions=advice[1])
    assert "the test is over" in printed and "All is well" in night.model.requests[2], printed
    assert night.call("git", "show", night.events("change")[0]["after"] + ":note").stdout == "text\n"


def a_question_sets_its_task_aside_at_once(agent):
    night = Night(["a"], [Reply("The task names no format. Should it be CSV or JSON?")])
    printed = night.run(agent, 3)
    assert "Should it be CSV or JSON?" in printed, printed
    assert len(night.model.requests) == 1


def an_unknown_model_ends_the_run_with_its_name(agent):
    printed = Night(["a"], []).run(agent, 4, permissions="--model anthropic/retired")
    assert "Model not found: anthropic/retired" in printed, printed


def a_usage_limit_is_waited_out_in_the_conversation(agent):
    night = Night(
        ["a", "b"], [shell(agent, "./do a good"), lambda _: usage_limit(8), shell(agent, "./do b good")]
    )
    night.run(agent, 0, "--backoff 2s")
    assert night.attempts("outcome") == ["providerError", "done"]
    assert len(set(night.attempts("conversation"))) == 1 and "./do a good" in night.model.requests[2]


def another_agent_takes_over_at_a_long_limit(agent):
    fallback = {"claude": "codex", "codex": "gemini", "gemini": "opencode", "opencode": "claude"}[agent]
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "18000s"}
    quota = Refusal(429, {"code": 429, "message": "You exceeded your current quota.", "details": [delay]})
    limit = quota if agent == "gemini" else usage_limit(18_000)
    night = Night(["a", "b"], [shell(agent, "./do a good"), limit, shell(fallback, "./do b good")])
    command = json.dumps(shlex.split(PERMISSIONS[fallback]))
    (night.project / "unstall.toml").write_text(
        f'[[run.fallback]]\nagent = "{fallback}"\ncommand = {command}\n'
    )
    # opencode sleeps through a limit, and does not say for how long.
    night.run(agent, 0, "--idle-timeout 60s")
    assert night.attempts("agent") == [agent, fallback]
    assert night.read("a.txt") == night.read("b.txt") == "good\n"


def a_background_command_outlives_the_first_result(agent):
    night = Night(["a"], [shell(agent, "./do a good 20", run_in_background=True), Reply("It is running.")])
    printed = night.run(agent, 0)
    assert night.attempts("outcome") == ["done"] and "your subscription" in printed, printed


def a_cost_cap_holds_in_a_resumed_conversation(agent):
    night = Night(["a"], [shell(agent, "./do a botched"), DONE, *[shell(agent, "true")] * 99])
    night.run(agent, 5, "--max-cost 0.03")
    first, second = night.attempts("costUsd")
    # The agent's own cap is in whole cents, and the response that passes it is paid for.
    assert night.attempts("resumed") == [None, True] and first + second <= 0.03 + 0.01 + first / 2
    assert sum(park.get("charged", False) for park in night.events("park")) == 1, (
        "the cap cost the task a try"
    )


SCENARIOS = {
    a_botched_task_is_parked_and_retried_in_its_conversation: PACKAGES,
    a_denial_ends_the_run_with_the_option_to_add: PACKAGES,
    a_question_sets_its_task_aside_at_once: PACKAGES,
    another_agent_takes_over_at_a_long_limit: PACKAGES,
    a_usage_limit_is_waited_out_in_the_conversation: ["codex", "claude"],
    an_unknown_model_ends_the_run_with_its_name: ["opencode"],
    a_background_command_outlives_the_first_result: ["claude"],
    a_cost_cap_holds_in_a_resumed_conversation: ["claude"],
}


def install_and_isolate(unstall):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        subprocess.run(["npm", "install", "--prefix", root, *PACKAGES.values()], check=True)
        for file in [unstall, __file__, Path(__file__).with_name("mock_model.py")]:
            shutil.copy(file, root)
        if os.geteuid() == 0:
            os.chown(root, 65534, 65534)
            enter, drop = "--net", "setpriv --reuid 65534 --regid 65534 --clear-groups"
        else:
            enter, drop = "-rn", "unshare --map-user 1000 --map-group 1000"
        tools = ":".join(str(Path(shutil.which(tool)).parent) for tool in ["node", "git"])
        path = f"PATH={root}:{root}/node_modules/.bin:{tools}:/usr/bin:/bin"
        inside = ["env", "-i", path, "python3", "-B", root / Path(__file__).name, "--isolated"]
        script = f'ip link set lo up && exec {drop} "$@"'
        return subprocess.run(["unshare", enter, "sh", "-c", script, "sh", *inside], cwd=root).returncode


def play(words):
    """Plays each scenario whose line has all of `words`, and returns whether any failed."""
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    assert os.geteuid() != 0
    for agent, package in PACKAGES.items():
        assert Path(shutil.which(agent)).is_relative_to(Path.cwd()), "only a fresh copy may be run"
        print(agent, json.loads(Path("node_modules", package, "package.json").read_text())["version"])
    has_failed = False
    for scenario, agents in SCENARIOS.items():
        for agent in agents:
            line = f"{agent}: {scenario.__name__}"
            if all(word in line for word in words):
                try:
                    scenario(agent)
                    print("passed", line, flush=True)
                except Exception:
                    has_failed = True
                    print("FAILED", line, traceback.format_exc(), flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(play(sys.argv[2:]) if sys.argv[1] == "--isolated" else install_and_isolate(sys.argv[1]))
