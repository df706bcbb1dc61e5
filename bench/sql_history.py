"""A history in indexed SQL tables, as a scheduler without Unstall would keep it, and its questions.

The tables are folded beforehand, and a query only sums fruitless work. Both flatter the peer.
"""

from __future__ import annotations

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

SCHEMA: str = """
CREATE TABLE attempts (id INTEGER PRIMARY KEY, batch TEXT, size INTEGER, ended FLOAT, seconds FLOAT);
CREATE TABLE members (record TEXT, attempt INTEGER, PRIMARY KEY (record, attempt));
CREATE TABLE resets (record TEXT PRIMARY KEY, at FLOAT);
CREATE INDEX attempts_by_batch ON attempts (batch, ended);
"""


def _since_reset(size: int, mark: str) -> str:
    return f"ended > (SELECT coalesce(max(at), 0) FROM resets WHERE record IN ({','.join([mark] * size)}))"


def stall_query(size: int, mark: str) -> str:
    """Sums the attempts whose records all lie in a candidate. It takes the candidate's records twice."""
    return f"""
        SELECT count(*), sum(seconds) FROM attempts JOIN (
            SELECT attempt, count(*) AS held FROM members
            WHERE record IN ({",".join([mark] * size)}) GROUP BY attempt
        ) AS inside ON id = attempt WHERE held = size AND {_since_reset(size, mark)}"""


def exact_batch_query(size: int, mark: str) -> str:
    """Sums the attempts on exactly one batch. It takes the batch's key, then its records."""
    return f"SELECT count(*), sum(seconds) FROM attempts WHERE batch = {mark} AND {_since_reset(size, mark)}"


@dataclass(frozen=True)
class History:
    tables: dict[str, list[tuple[object, ...]]]

    @staticmethod
    def of(log: Path) -> History:
        attempts: list[tuple[object, ...]] = []
        members: list[tuple[object, ...]] = []
        resets: dict[str, float] = {}
        running: dict[str, tuple[list[str], float]] = {}
        with open(log) as lines:
            for event in map(json.loads, lines):
                at, worker = datetime.fromisoformat(event["at"]).timestamp(), event["worker"]
                if event["type"] == "handoff":
                    running[worker] = (event["records"], at)
                elif event["type"] == "providerWait":
                    running[worker] = (running[worker][0], running[worker][1] + event["seconds"])
                elif event["type"] == "progress":
                    resets.update(dict.fromkeys(event["records"], at))
                elif event["type"] == "stop":
                    records, start = running.pop(worker)
                    members += [(record, len(attempts)) for record in records]
                    attempts.append((len(attempts), "\n".join(sorted(records)), len(records), at, at - start))
        return History({"attempts": attempts, "members": members, "resets": list(resets.items())})

    def to_sqlite(self, path: Path) -> sqlite3.Connection:
        """Writes the tables to a new database at `path`."""
        path.unlink(missing_ok=True)
        database = sqlite3.connect(path)
        database.executescript(SCHEMA)
        for table, rows in self.tables.items():
            database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
        database.execute("ANALYZE")
        database.commit()
        return database

    def candidates(self, size: int) -> list[list[str]]:
        """Returns the batches of `size` records that were tried."""
        return [str(row[1]).split("\n") for row in self.tables["attempts"] if row[2] == size]
