"""This module says what a user can do about each way in which the database fails."""

import sqlite3

from ocimon.core.i18n import N_

RETRY = N_(
    "The charts and the chat still work. Saving resumes once the database answers and has room; "
    "if this lasts, check it and OCIMON_DATABASE_URL."
)
CHECK = N_("Check the database and OCIMON_DATABASE_URL.")
RESTORE = N_(
    "The database is damaged or is not ocimon's. Restore it from a backup, or start an empty one: "
    "move the file aside, or name another in OCIMON_DATABASE_URL."
)
SEE_LOG = N_("See the server's log.")
UPGRADE = N_("Nothing in it was changed. Upgrade ocimon, or name another database in OCIMON_DATABASE_URL.")
_PERMIT = N_("Saving resumes once ocimon's user may write to the database, and for a file to its folder too.")
_LOCATE = N_(
    "The path must be a file, not a folder, that ocimon's user may read and write. "
    "Correct that, or name another in OCIMON_DATABASE_URL."
)

_PRIMARY_CODE = 0xFF
# SQLite gives numbers, and PostgreSQL gives SQLSTATE codes.
_REMEDIES: dict[int | str, str] = {
    sqlite3.SQLITE_CORRUPT: RESTORE,
    sqlite3.SQLITE_NOTADB: RESTORE,
    sqlite3.SQLITE_ERROR: RESTORE,  # A table or a column is missing.
    sqlite3.SQLITE_READONLY: _PERMIT,
    sqlite3.SQLITE_PERM: _PERMIT,
    sqlite3.SQLITE_CANTOPEN: _LOCATE,
    "XX001": RESTORE,  # data_corrupted
    "XX002": RESTORE,  # index_corrupted
    "42703": RESTORE,  # undefined_column
    "25006": _PERMIT,  # read_only_sql_transaction
    "42501": _PERMIT,  # insufficient_privilege
}


def remedy_for(error: BaseException | None) -> str:
    if isinstance(error, PermissionError | NotADirectoryError | FileExistsError | FileNotFoundError):
        return _LOCATE
    code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE or getattr(error, "sqlstate", "")
    return _REMEDIES.get(code, RETRY)
