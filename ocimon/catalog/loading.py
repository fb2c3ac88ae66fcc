"""This module reads the catalogue: the files beside it, and then the user's own."""

import hashlib
import stat
import tomllib
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError
from rapidfuzz import fuzz, process

from ocimon.catalog.entries import Metric, Namespace, ResourceKind, spelled_out
from ocimon.catalog.fleet import INSTANCE
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, one_of, sentences
from ocimon.core.input_limits import excerpt
from ocimon.core.settings import Settings
from ocimon.core.text import fold
from ocimon.core.validation import explain

Entry = TypeVar("Entry", Metric, Namespace, ResourceKind)
Table = dict[str, Any]

_BUILT_IN = ("instance.toml", "services.toml")
_SECTIONS = ("kinds", "metrics", "namespaces")
_MOST_BYTES = 100_000
_MOST_FAULTS = 5
_MIN_SIMILARITY = 75
_GRAMMAR = (
    *("before", "after", "reach", "not", "except", "excepted", "statistic", "span", "rank", "sort", "field"),
    *("by", "state", "count", "refer", "ordinal", "follow", "and", "to", "place", "with", "named"),
)
"""Questions are built of the words in these tables of words.toml, so no entry may take one."""
_REMEDY = N_("docs/catalogue.md explains each field.")


class CatalogSettings(Settings):
    catalog: Path | None = Field(
        None, description="A TOML file of your own kinds and metrics; see docs/catalogue.md."
    )


@dataclass(frozen=True)
class Catalog:
    kinds: Mapping[str, ResourceKind]
    namespaces: Mapping[str, Namespace]
    digest: str
    """It changes with any of the files."""


def load(own: Path | None) -> Catalog:
    texts = {name: (files(__package__) / name).read_text("utf-8") for name in _BUILT_IN}
    if own:
        texts[f"{own} (OCIMON_CATALOG)"] = _read(own)
    kinds: dict[str, ResourceKind] = {}
    namespaces: dict[str, Namespace] = {}
    for name, text in texts.items():
        _FileReader(name, name not in _BUILT_IN, kinds, namespaces).add(text)
    return Catalog(kinds, namespaces, hashlib.sha256(repr(list(texts.values())).encode()).hexdigest())


def _read(path: Path) -> str:
    try:
        found = path.expanduser().stat()
        if not stat.S_ISREG(found.st_mode):  # Opening a pipe would wait for ever.
            reason = _("It is not an ordinary file.")
        elif found.st_size > _MOST_BYTES:
            reason = _("It is larger than {limit} kB.", limit=_MOST_BYTES // 1000)
        else:
            return path.expanduser().read_text("utf-8-sig")
    except UnicodeDecodeError:
        reason = _("It is not UTF-8 text.")
    except (OSError, RuntimeError) as error:
        reason = _("Reading it failed: {reason}.", reason=getattr(error, "strerror", str(error).rstrip(".")))
    cause = _("The catalogue {path} (OCIMON_CATALOG) cannot be read.", path=path)
    raise OcimonError(sentences(cause, reason), _("It must be a UTF-8 TOML file."))


@cache
def _grammar() -> frozenset[str]:
    tables = tomllib.loads((files("ocimon.locales") / "words.toml").read_text("utf-8"))
    entries = (words for kind in _GRAMMAR for words in tables[kind].values())
    return frozenset(word for words in entries for word in spelled_out(words))


def _suggestion(name: str, known: Iterable[str]) -> str:
    closest = process.extractOne(fold(name), list(known), scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    return _("Did you mean {names}?", names=closest[0]) if closest else ""


def _faults(error: ValidationError, known: Container[object]) -> str:
    """The first few are told, each after the name of its field if the user can give that."""
    faults = dict.fromkeys(
        ": ".join([*(str(name) for name in fault["loc"][:1] if name in known), explain(fault)])
        for fault in error.errors()
    )
    return "; ".join(list(faults)[:_MOST_FAULTS])


@dataclass(frozen=True)
class _FileReader:
    """It adds one file's entries to those of the files before, none of which it may replace."""

    name: str
    is_users: bool
    kinds: dict[str, ResourceKind]
    namespaces: dict[str, Namespace]

    def add(self, text: str) -> None:
        file = self._parsed(text)
        declared = self._tables("namespaces", file.get("namespaces", {}))
        for name, table in declared.items():
            self._refuse_twice(f"namespaces.{name}", name in self.namespaces)
            self.namespaces[name] = self._entry(f"namespaces.{name}", Namespace, table)
        for key, table in self._tables("kinds", file.get("kinds", {})).items():
            own = file.pop("metrics", {}) if key == INSTANCE and key not in self.kinds else {}
            self._add_kind(key, table, self._metrics(INSTANCE, "metrics", own))
        if metrics := self._metrics(INSTANCE, "metrics", file.get("metrics", {})):
            self.kinds[INSTANCE].all_metrics.update(metrics)
        used = {metric.namespace for metric in self.kinds[INSTANCE].all_metrics.values()}
        for name in declared if self.is_users else ():
            if name not in used:  # Its alarms would be taken for those of instances.
                reason = _("only the namespace of a metric of instances takes an entry")
                raise self._invalid(f"namespaces.{name}", reason, _suggestion(name, used))

    def _parsed(self, text: str) -> Table:
        try:
            file = tomllib.loads(text)
        except RecursionError:
            raise self._invalid("", _("its brackets are nested too deeply")) from None
        except ValueError as error:
            raise self._invalid("", excerpt(str(error), 200)) from None
        for name in file:
            if name not in _SECTIONS:
                reason = _("a table's name must begin with {sections}", sections=one_of(_SECTIONS))
                raise self._invalid(name, reason, _suggestion(name, _SECTIONS))
        return file

    def _tables(self, heading: str, tables: object) -> dict[str, Table]:
        if isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values()):
            return tables
        example = f"[{heading}.example]"
        raise self._invalid(
            heading, _("each entry needs a table with a name, such as {example}", example=example)
        )

    def _add_kind(self, key: str, table: Table, metrics: dict[str, Metric]) -> None:
        heading, given = f"kinds.{key}", {name: value for name, value in table.items() if name != "metrics"}
        if key not in self.kinds and not given:
            reason = _("it is not built in, so it needs search_type and titles")
            raise self._invalid(heading, reason, _suggestion(key, self.kinds))
        if key in self.kinds and given:
            raise self._invalid(heading, _("it is built in, so only metrics can be added to it"))
        metrics |= self._metrics(key, f"{heading}.metrics", table.get("metrics", {}))
        if key in self.kinds:
            self.kinds[key].all_metrics.update(metrics)
            return
        kind = self._entry(heading, ResourceKind, given, key=key, all_metrics=metrics)
        self._check_words(heading, kind)
        for other in self.kinds.values():
            if other.search_type.lower() == kind.search_type.lower():
                raise self._invalid(heading, _("{kind} already has this search_type", kind=other.key))
        self.kinds[key] = kind

    def _metrics(self, kind: str, heading: str, tables: object) -> dict[str, Metric]:
        known, metrics = self.kinds[kind].all_metrics if kind in self.kinds else {}, {}
        for key, table in self._tables(heading, tables).items():
            self._refuse_twice(f"{heading}.{key}", key in known)
            is_agent = (
                kind == INSTANCE and self.namespaces.get(str(table.get("namespace")), Namespace()).agent
            )
            placed = {"key": key, "kind": kind, "from_agent": is_agent, "custom": self.is_users}
            metrics[key] = self._entry(f"{heading}.{key}", Metric, table, **placed)
        for key, metric in metrics.items():
            self._check_metric(f"{heading}.{key}", metric, known | metrics)
        return metrics

    def _check_metric(self, heading: str, metric: Metric, siblings: Mapping[str, Metric]) -> None:
        fallback = siblings.get(metric.fallback or metric.key)
        if fallback is None or fallback.oci_name != metric.oci_name:
            raise self._invalid(heading, _("fallback must be the key of an entry with the same oci_name"))
        if metric.kind != INSTANCE and metric.namespace in self.namespaces:
            raise self._invalid(heading, _("its namespace has an entry, which only those of instances may"))
        if metric.internal:
            return
        # A threshold is given before the kind is known, so one key has one unit.
        for other in filter(None, (kind.metrics.get(metric.key) for kind in self.kinds.values())):
            if other.unit != metric.unit:
                reason = N_('{kind} has this key with the unit "{unit}", so use that unit or another name')
                raise self._invalid(heading, _(reason, kind=other.kind, unit=other.unit))
        self._check_words(heading, metric)

    def _check_words(self, heading: str, entry: Metric | ResourceKind) -> None:
        words = ", ".join([entry.key, *entry.titles.values(), *entry.words]) if self.is_users else ""
        for word in filter(None, spelled_out(fold(words))):
            if word in _grammar() or word.isdecimal():
                reason = _('"{word}" already means something in questions, so use another word', word=word)
                raise self._invalid(heading, reason)

    def _entry(self, heading: str, make: type[Entry], table: Table, **placed: Any) -> Entry:
        """The `placed` fields follow from where the table stands, and so cannot be given in it."""
        known = [field.name for field in fields(make) if field.name not in placed]
        for name in table:
            if name not in known:
                reason = _("there is no field {name}", name=excerpt(name))
                raise self._invalid(heading, reason, _suggestion(name, known))
        try:
            return make(**table, **placed)
        except ValidationError as error:
            raise self._invalid(heading, _faults(error, known)) from None

    def _refuse_twice(self, heading: str, is_known: bool) -> None:
        if is_known:
            raise self._invalid(heading, _("it is built in or given twice, so choose another name"))

    def _invalid(self, heading: str, faults: str, suggestion: str = "") -> OcimonError:
        message = (
            N_("[{table}] in {file} is invalid: {faults}.") if heading else N_("{file} is invalid: {faults}.")
        )
        cause = _(message, table=excerpt(heading, 120), file=self.name, faults=faults)
        return OcimonError(cause, sentences(suggestion, _(_REMEDY)))
