"""A clock that a test shares with a server in another process.

Run as a script with the clock's file and then ocimon's arguments, this is `ocimon` on that clock.
"""

import sys
from datetime import UTC, datetime
from pathlib import Path


class SharedClock:
    """The clock stands still until a test moves it. Its time is kept in a file."""

    def __init__(self, path):
        self.path = Path(path)
        if not self.path.exists():
            self._set(datetime.now(UTC).replace(second=20, microsecond=0))

    def __call__(self):
        return datetime.fromisoformat(self.path.read_text())

    def advance(self, step):
        self._set(self() + step)

    def _set(self, moment):
        # The server must never read half a file.
        draft = self.path.with_suffix(".new")
        draft.write_text(moment.isoformat())
        draft.replace(self.path)


if __name__ == "__main__":
    import ocimon.core.times

    # The other modules take this name as they are imported, so it is replaced first.
    ocimon.core.times.utc_now = SharedClock(sys.argv.pop(1))
    from ocimon.cli import main

    main()
