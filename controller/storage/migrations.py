"""The steps from each earlier format of results.sqlite to the next.

A released step never changes. It imports none of today's types, which describe the latest format only.
"""

import json
from collections.abc import Callable
from sqlite3 import Connection


def _to_format_2(database: Connection) -> None:
    database.execute("CREATE TABLE thumbnails (stimulus TEXT PRIMARY KEY, picture BLOB NOT NULL)")
    database.execute(
        "CREATE TABLE gaze (trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE, recording BLOB NOT NULL)"
    )
    database.execute("ALTER TABLE sessions ADD COLUMN [group] TEXT NOT NULL DEFAULT ''")
    database.execute("ALTER TABLE sessions ADD COLUMN condition_order TEXT NOT NULL DEFAULT '[]'")
    for column in (
        "extra TEXT",
        "condition TEXT NOT NULL DEFAULT ''",
        "catch INTEGER NOT NULL DEFAULT 0",
        "cue TEXT",
        "locate_time_s REAL",
        "response_phase TEXT",
        "confidence INTEGER",
        "wrong_clicks INTEGER NOT NULL DEFAULT 0",
    ):
        database.execute(f"ALTER TABLE trials ADD COLUMN {column}")
    # An answer to "Still there?" led at once to the next trial or to the visit's end, so these timeouts had none.
    database.execute("""
        UPDATE trials SET abandoned = 1 WHERE outcome = 'timeout'
        AND position = (SELECT max(position) FROM trials AS later WHERE later.session = trials.session)
        AND session IN (
            SELECT id FROM sessions WHERE venue = 'kiosk' AND station NOT NULL
            AND coalesce(ending, 'interrupted') IN ('stopped', 'interrupted')
        )
    """)
    for (trial,) in database.execute("SELECT trial FROM raw WHERE result NOT NULL").fetchall():
        (text,) = database.execute("SELECT result FROM raw WHERE trial = ?", (trial,)).fetchone()
        database.execute("UPDATE raw SET result = ? WHERE trial = ?", (_result_in_format_2(text), trial))


def _result_in_format_2(text: str) -> str:
    """The click becomes one of any number of responses, and each flip says how long it was meant to stay."""
    result = json.loads(text)
    click = result.pop("click")
    result["responses"] = [{"input": "click", **click}] if click else []
    image, blank = result.pop("image_refreshes"), result.pop("blank_refreshes")
    for flip in result["flips"]:
        flip["refreshes"] = blank if flip["phase"] == "blank" else image
    return json.dumps(result, separators=(",", ":"))


MIGRATIONS: list[Callable[[Connection], None]] = [_to_format_2]
FORMAT = 1 + len(MIGRATIONS)


def migrate(database: Connection) -> None:
    """Within the caller's transaction, so that all of it happens or none."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    for step in MIGRATIONS[version - 1 :]:
        step(database)
    database.execute(f"PRAGMA user_version = {FORMAT}")
