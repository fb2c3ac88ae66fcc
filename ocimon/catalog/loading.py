"""This module reads the catalogue: the files beside it, and then the user's own."""

import hashlib
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ocimon.catalog.entries import Metric, Namespace, ResourceKind
from ocimon.catalog.fleet import INSTANCE
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, listed, sentences
from ocimon.core.settings import Settings
from ocimon.core.validation import explain

Entry = TypeVar("Entry")
Table = dict[str, Any]

_BUILT_IN = ("instance.toml", "services.toml")
_REMEDY = N_("docs/catalogue.md explains each field.")


class CatalogSettings(Settings):
    catalog: Path | None = Field(
        None, description="A TOML file of your own kinds and metrics; see docs/catalogue.md."
    )


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    namespaces: dict[str, Table] = {}
    metrics: dict[str, Table] = {}
    kinds: dict[str, Table] = {}


class _MetricTables(BaseModel):
    metrics: dict[str, Table] = {}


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
        _FileReader(name, kinds, namespaces).add(text)
    return Catalog(kinds, namespaces, hashlib.sha256(repr(list(texts.values())).encode()).hexdigest())


def _read(path: Path) -> str:
    try:
        return path.expanduser().read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        cause = _("The catalogue {path} (OCIMON_CATALOG) cannot be read.", path=path)
        reason = _("Reading it failed: {reason}.", reason=str(error))
        raise OcimonError(sentences(cause, reason), _("It must be a UTF-8 TOML file.")) from None


@dataclass(frozen=True)
class _FileReader:
    """It adds one file's entries to those of the files before, none of which it may replace."""

    name: str
    kinds: dict[str, ResourceKind]
    namespaces: dict[str, Namespace]

    def add(self, text: str) -> None:
        try:
            file = self._entry("", _File, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise self._invalid("", str(error)) from None
        for name, table in file.namespaces.items():
            self._refuse_twice(f"namespaces.{name}", name in self.namespaces)
            self.namespaces[name] = self._entry(f"namespaces.{name}", Namespace, table)
        own = self._metrics(INSTANCE, "metrics", file.metrics)
        for key, table in ({INSTANCE: {}} | file.kinds).items():
            heading = f"kinds.{key}"
            tables = self._entry(heading, _MetricTables, table).metrics
            metrics = (own if key == INSTANCE else {}) | self._metrics(key, f"{heading}.metrics", tables)
            fields = {name: value for name, value in table.items() if name != "metrics"}
            if known := self.kinds.get(key):
                self._refuse_twice(heading, bool(fields))
                known.all_metrics.update(metrics)
            else:
                self._add_kind(heading, fields | {"key": key, "all_metrics": metrics})

    def _add_kind(self, heading: str, fields: Table) -> None:
        kind = self._entry(heading, ResourceKind, fields)
        for other in self.kinds.values():
            if other.search_type.lower() == kind.search_type.lower():
                raise self._invalid(heading, _("{kind} already has this search_type", kind=other.key))
        self.kinds[kind.key] = kind

    def _metrics(self, kind: str, heading: str, tables: Mapping[str, Table]) -> dict[str, Metric]:
        known, metrics = self.kinds[kind].all_metrics if kind in self.kinds else {}, {}
        for key, table in tables.items():
            self._refuse_twice(f"{heading}.{key}", key in known)
            is_agent = self.namespaces.get(str(table.get("namespace")), Namespace()).agent
            placed = {"key": key, "kind": kind, "from_agent": is_agent and kind == INSTANCE}
            metrics[key] = self._entry(f"{heading}.{key}", Metric, table | placed)
        for key, metric in metrics.items():
            other = (known | metrics).get(metric.fallback or key)
            if other is None or other.oci_name != metric.oci_name:
                reason = _("fallback must be the key of an entry with the same oci_name")
                raise self._invalid(f"{heading}.{key}", reason)
        return metrics

    def _entry(self, heading: str, make: Callable[..., Entry], table: Table) -> Entry:
        try:
            return make(**table)
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"][:1]), explain(fault)]) for fault in error.errors())
            raise self._invalid(heading, listed(faults)) from None

    def _refuse_twice(self, heading: str, is_known: bool) -> None:
        if is_known:
            raise self._invalid(heading, _("it is built in, so choose another name"))

    def _invalid(self, heading: str, faults: str) -> OcimonError:
        message = (
            N_("[{table}] in {file} is invalid: {faults}.") if heading else N_("{file} is invalid: {faults}.")
        )
        return OcimonError(_(message, table=heading, file=self.name, faults=faults), _(_REMEDY))
