"""This module tells a question that some server is answering from one whose server has gone."""

import secrets
from collections.abc import Collection

from sqlalchemy import Connection

from ocimon.storage.tables import heartbeats

MOST_MISSED_BEATS = 5
"""Beats are counted rather than timed, so neither a wrong clock nor a lost database condemns a question."""


class Heartbeat:
    """A server renews a row for each question that it is answering, and watches those of the others."""

    def __init__(self) -> None:
        self.own: set[str] = set()
        self._missed: dict[tuple[str, str], int] = {}

    @property
    def silent(self) -> set[str]:
        """These questions are lost."""
        return {key for (key, _beat), missed in self._missed.items() if missed >= MOST_MISSED_BEATS}

    def listen(self, connection: Connection) -> None:
        beats = [(key, beat) for key, beat in connection.execute(heartbeats.select()) if key not in self.own]
        self._missed = {beat: self._missed.get(beat, -1) + 1 for beat in beats}

    def beat(self, connection: Connection) -> None:
        """This renews the server's own rows, even one that was given up on, and removes the silent ones."""
        own = self.own.copy()
        end_beats(connection, own | self.silent)
        if own:
            connection.execute(
                heartbeats.insert(), [{"id": key, "beat": secrets.token_hex(8)} for key in own]
            )


def end_beats(connection: Connection, keys: Collection[str]) -> None:
    connection.execute(heartbeats.delete().where(heartbeats.c.id.in_(keys)))
