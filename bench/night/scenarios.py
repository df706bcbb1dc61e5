"""The kinds of night that are played. Times are in model minutes."""

from __future__ import annotations

from typing import NamedTuple


class Scenario(NamedTuple):
    name: str
    tasks: int
    # A task's mean cost, and the standard deviation of its logarithm.
    cost: float = 6.0
    scatter: float = 0.5
    # What a new conversation costs before any work, and the share of that for a resumed one.
    start: float = 4.0
    resume: float = 0.25
    # The chance of botching a task, and what each hour of a conversation adds to it.
    botch: float = 0.1
    tiring: float = 0.1
    # The share of tasks whose error has other words after each try.
    varies: float = 0.5
    # The share of tasks that need the work of one of the three before them, though the queue does not say so.
    builds_on: float = 0.1
    # The shares of tasks that are always botched, and that need a person's answer.
    hopeless: float = 0.03
    questions: float = 0.02
    # The chances of ticking a task without working, and of ending a conversation early after a task.
    skip: float = 0.03
    quits: float = 0.03
    # The chance that a conversation leaves all its ticks to the end.
    late_ticks: float = 0.1
    # The share of tasks that also add a line to one common file.
    overlap: float = 0.15
    # The work that fills a conversation's context, and the work between two usage limits.
    context: float = 120.0
    limit: float = 1e9


CLEAN = Scenario("", 0, botch=0.02, tiring=0.02, hopeless=0, questions=0, skip=0, quits=0, late_ticks=0)

TUNING: list[Scenario] = [
    Scenario("ordinary, 8 tasks", 8),
    Scenario("ordinary, 16 tasks", 16),
    Scenario("ordinary, 36 tasks", 36, limit=150),
    CLEAN._replace(name="careful agent", tasks=14),
    Scenario("sloppy agent", 18, botch=0.3, skip=0.08),
    Scenario("many hopeless tasks", 15, hopeless=0.15, questions=0.08),
    Scenario("small context", 20, context=30),
    Scenario("ticks at the end", 14, late_ticks=0.8),
    Scenario("always ticks at the end", 14, late_ticks=1),
    Scenario("stops after each task", 12, quits=1),
    Scenario("tasks build on each other", 14, builds_on=0.6),
    Scenario("one file for most tasks", 14, overlap=0.7),
    Scenario("tires fast", 24, tiring=0.5),
    Scenario("quick start", 16, start=1),
    Scenario("long tasks", 10, cost=25, start=5),
    Scenario("5 tasks", 5, cost=8, start=5),
    Scenario("10 small tasks", 10, cost=3, start=3, botch=0.08),
    Scenario("12 uneven tasks", 12, cost=7, scatter=0.9, start=4.5),
    Scenario("20 tasks, usage limits", 20, cost=5, start=3.5, limit=45),
    Scenario("40 tasks", 40, cost=5, start=3, botch=0.12, context=100, limit=200),
    CLEAN._replace(name="nothing goes wrong", tasks=18, cost=4, start=3, botch=0, tiring=0),
    Scenario("vague tasks", 14, cost=7, start=5, questions=0.2, hopeless=0.07),
    Scenario("lazy agent", 16, cost=5, start=3.5, skip=0.15, quits=0.15, late_ticks=0.3),
    Scenario("weak agent", 15, cost=8, start=5, botch=0.35, hopeless=0.1, tiring=0.2),
    Scenario("short context", 18, cost=9, start=6, context=40),
    Scenario("almost free start", 12, cost=10, start=0.7, resume=0.5),
    Scenario("tires at once", 16, cost=8, start=2.5, botch=0.04, tiring=0.8),
    Scenario("a task fills the context", 8, cost=30, scatter=0.3, start=4, context=50),
    Scenario("tangled tasks, dear resume", 12, start=2.5, resume=0.9, botch=0.2, overlap=0.9, late_ticks=0.5),
]

# Nothing in the product was chosen on these. Keep it so. The last four favour the careful loop.
HELD_OUT: list[Scenario] = [
    Scenario("6 tasks", 6, cost=7, start=4.5),
    Scenario("9 small tasks", 9, cost=3.5, start=2.5, botch=0.12),
    Scenario("13 uneven tasks", 13, cost=8, scatter=1, start=5),
    Scenario("19 tasks, usage limits", 19, cost=6, start=4, limit=60),
    Scenario("45 tasks", 45, cost=4.5, start=3, botch=0.1, context=90, limit=160),
    CLEAN._replace(name="no mistakes", tasks=15, cost=5, start=3.5, botch=0, tiring=0),
    Scenario("unclear tasks", 12, cost=6, start=4, questions=0.25, hopeless=0.05),
    Scenario("idle agent", 17, cost=6, start=4, skip=0.12, quits=0.2, late_ticks=0.35),
    Scenario("poor agent", 14, cost=7, start=4.5, botch=0.3, hopeless=0.12, tiring=0.25),
    Scenario("tight context", 16, cost=8, start=5, context=35),
    Scenario("start of a minute", 14, cost=12, start=0.9, resume=0.4),
    Scenario("worn out in an hour", 14, cost=9, start=3, botch=0.05, tiring=0.75),
    Scenario("one task a context", 9, cost=26, scatter=0.35, start=3.5, context=45),
    Scenario("shared file, dear resume", 13, start=3, resume=0.85, botch=0.22, overlap=0.8, late_ticks=0.6),
]
