"""The `oci` command's config file and its rc file share one format."""

import configparser
from pathlib import Path

from ocimon.core.text import fold
from ocimon.sources.protocol import SourceError

Section = dict[str, str]
DEFAULT = "DEFAULT"


class _Parser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return fold(optionstr)


def read_sections(path: Path) -> dict[str, Section]:
    """Each section holds only its own keys, and none of those that it inherits from DEFAULT."""
    parser = _Parser(interpolation=None, delimiters=("=", ":", "＝"), comment_prefixes=("#", ";", "＃"))
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from None
    except UnicodeDecodeError:
        raise SourceError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except configparser.Error as error:
        # The parser's message quotes the line, which may hold a passphrase.
        line = vars(error).get("lineno") or vars(error)["errors"][0][0]
        raise SourceError(
            f"{path} is malformed at line {line}.",
            "It needs a heading such as [DEFAULT] above lines of key=value, none of them repeated.",
        ) from None
    defaults = dict(parser[DEFAULT])
    parser[DEFAULT].clear()
    return {name: dict(section) for name, section in parser.items()} | {DEFAULT: defaults}
