"""The `oci` command's config file and its rc file share one format."""

import configparser
from pathlib import Path

from ocimon.core.i18n import _
from ocimon.core.text import fold
from ocimon.sources.protocol import SourceError

Section = dict[str, str]
DEFAULT = "DEFAULT"


class _IniParser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return fold(optionstr)


def read_sections(path: Path) -> dict[str, Section]:
    """Each section holds only its own keys, and none of those that it inherits from DEFAULT."""
    parser = _IniParser(interpolation=None, delimiters=("=", ":", "＝"), comment_prefixes=("#", ";", "＃"))
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        cause = _("Cannot read {path}: {reason}.", path=path, reason=error.strerror)
        raise SourceError(cause, _("Check its permissions.")) from None
    except UnicodeDecodeError:
        raise SourceError(_("{path} is not UTF-8 text.", path=path), _("Save it as UTF-8.")) from None
    except configparser.Error as error:
        # The parser's message quotes the line, which may hold a passphrase.
        line = vars(error).get("lineno") or vars(error)["errors"][0][0]
        remedy = _("It needs a heading such as [DEFAULT] above lines of key=value, none of them repeated.")
        raise SourceError(_("{path} is malformed at line {line}.", path=path, line=line), remedy) from None
    defaults = dict(parser[DEFAULT])
    parser[DEFAULT].clear()
    return {name: dict(section) for name, section in parser.items()} | {DEFAULT: defaults}
