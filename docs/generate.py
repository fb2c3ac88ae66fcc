"""Writes the reference pages and the settings' names from the code: `python docs/generate.py`."""

import importlib
import pkgutil
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

import ocimon
from ocimon.catalog.entries import ResourceKind
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.settings import Settings
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.registry import TOOLS

MARKER = "<!-- The rest of this page is written by docs/generate.py. -->"
NAMES_FILE = Path(ocimon.__file__).parent / "core" / "setting_names.txt"
SECTIONS = {
    "OciSettings": "OCI",
    "CacheSettings": "Cache",
    "CatalogSettings": "Catalogue",
    "ModelSettings": "Model",
    "PriceSettings": "Prices",
    "AccessSettings": "Sign-in",
    "StoreSettings": "Stored conversations",
    "LimitSettings": "Limits",
}


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def arguments(properties: Mapping[str, Any], required: Iterable[str] = ()) -> str:
    def values(field: Mapping[str, Any]) -> str:
        choices = ", ".join(f"`{choice}`" for choice in field.get("enum", ()))
        return choices or {"array": "list of text", "string": "text"}.get(field["type"], field["type"])

    rows = (
        (
            f"`{name}`" + " (required)" * (name in required),
            values(field),
            field["description"].replace("*", r"\*"),
        )
        for name, field in properties.items()
    )
    return table(("Argument", "Values", "Meaning"), rows)


def metrics(kind: ResourceKind) -> str:
    has_shapes = kind.key == INSTANCE
    rows = (
        (
            f"`{key}`",
            metric.title,
            f"`{metric.namespace}`",
            " / ".join(f"`{name}`" for name in (metric.oci_name, metric.divided_by) if name),
            metric.unit,
            ", ".join("all" if glob == "*" else f"`{glob}`" for glob in metric.shapes)
            if has_shapes
            else f"{metric.interval_minutes} min",
        )
        for key, metric in kind.metrics.items()
    )
    last = "Shapes" if has_shapes else "Posted every"
    return table(("`metric_type`", "Title", "OCI namespace", "OCI name", "Unit", last), rows)


def tools() -> str:
    shared = {"scope": Scope.model_fields, "period": Period.model_fields}
    central = TOOLS["get_metrics"].schema()["properties"]
    parts = [
        "## Metrics",
        "Each `kind` has its own. A tool without that argument is about instances. "
        "[The catalogue](catalogue.md) says how to add more.",
    ]
    for key, kind in RESOURCE_KINDS.items():
        parts += [f"### Kind `{key}`", metrics(kind)]
        if key == INSTANCE:
            parts.append("An instance of another shape is out of scope. If you name one, the answer says so.")
    for title, names in shared.items():
        parts += [f"## Shared {title} arguments", arguments({name: central[name] for name in names})]
    for tool in TOOLS.values():
        schema = tool.schema()
        own = dict(schema["properties"])
        parts += [f"## {tool.name}", tool.description]
        for title, names in shared.items():
            if all(own.get(name) == central[name] for name in names):
                parts[-1] += f" Takes the [{title} arguments](#shared-{title}-arguments)."
                own = {name: field for name, field in own.items() if name not in names}
        parts += [arguments(own, schema["required"])] if own else []
    return "\n\n".join(parts)


def settings() -> str:
    def default(field: FieldInfo) -> str:
        values = field.default if isinstance(field.default, tuple) else [field.default]
        shown = field.default_factory is None and ",".join(
            str(value) for value in values if value is not None
        )
        return f"`{shown}`" if shown else ""

    for module in pkgutil.walk_packages(ocimon.__path__, "ocimon."):
        if not module.name.startswith(("ocimon.ui", "ocimon.integrations")):
            importlib.import_module(module.name)
    parts = []
    for group in sorted(Settings.__subclasses__(), key=lambda group: list(SECTIONS).index(group.__name__)):
        fields = group.model_fields.items()
        rows = (
            (f"`{group.variable(name)}`", default(field), field.description or "") for name, field in fields
        )
        parts += [f"## {SECTIONS[group.__name__]}", table(("Variable", "Default", "Meaning"), rows)]
    return "\n\n".join(parts)


def setting_names() -> str:
    """These are the names that the environment and `.env` are checked against."""
    return "".join(f"{name}\n" for name in sorted(re.findall(r"(?m)^\| `(\w+)`", settings())))


def pages() -> dict[Path, str]:
    """Each page as it should be: its own introduction, then the generated part."""
    bodies = {
        Path(__file__).with_name("tools.md"): tools(),
        Path(__file__).with_name("settings.md"): settings(),
    }
    return {
        path: f"{path.read_text('utf-8').partition(MARKER)[0]}{MARKER}\n\n{body}\n"
        for path, body in bodies.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
    NAMES_FILE.write_text(setting_names(), "utf-8")
