"""The data folder holds the files that must outlive the process."""

from pathlib import Path

from platformdirs import user_data_path


def data_file(path: Path | str) -> Path:
    """This places a relative path in ocimon's data folder, and leaves an absolute one as it is."""
    return user_data_path("ocimon") / path


def private_file(path: Path | str) -> Path:
    """This returns the `data_file`. A missing one is made, readable only by its owner."""
    path = data_file(path)
    # Closing any handle on a file drops the locks that SQLite holds on it, so open only a missing one.
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    return path
