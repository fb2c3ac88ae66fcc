"""This module groups instances by where they run or how they are tagged."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from ocimon.catalog.fleet import Resource
from ocimon.catalog.nouns import _, pgettext
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Arguments
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Column
from ocimon.tools.kit.selection import UnknownName, tag_value

_Kind = Literal[
    "compartment",
    "region",
    "shape",
    "pool",
    "cluster",
    "node_pool",
    "availability_domain",
    "fault_domain",
    "image",
]


class Grouping(Arguments):
    group_by: Literal[_Kind, "tag"] | None = Field(None, description="One row per group of the matches.")
    group_tag: str | None = Field(None, description="The key, for group_by tag.")

    @model_validator(mode="after")
    def _names_its_tag(self) -> Self:
        if (self.group_by == "tag") != bool(self.group_tag):
            raise ValueError(_("group_by 'tag' and group_tag go together"))
        return self


def groups_of(
    context: Context, grouping: Grouping, instances: Iterable[Resource]
) -> dict[str, list[Resource]]:
    everyone, key = context.fleet.resources, grouping.group_tag
    instances = [everyone[instance.id] for instance in instances]
    names = {instance.id: getattr(instance, str(grouping.group_by), None) for instance in instances}
    if key:
        values = {i.id: value for i in everyone.values() if (value := tag_value(i, key)) is not None}
        if not values:
            raise UnknownName("tag", key, (name for i in everyone.values() for name in i.tags))
        # A filter ignores case and spacing, so one group has them all, under the commonest spelling.
        spellings = {
            fold(value): value.strip() for value, _uses in reversed(Counter(values.values()).most_common())
        }
        values = {ocid: spellings[fold(value)] for ocid, value in values.items()}
        unsure = context.fleet.may_share_tags((everyone[ocid] for ocid in values), instances)
        names = {**dict.fromkeys((instance.id for instance in unsure), _("(tags unknown)")), **values}
    groups, unnamed = defaultdict(list), _("(none)")
    for instance in instances:
        groups[names.get(instance.id) or unnamed].append(instance)
    return dict(groups)


def group_columns(context: Context, grouping: Grouping) -> list[Column]:
    return [
        Column(key="group", title=grouping.group_tag or context.column(str(grouping.group_by)).title),
        Column(key="count", title=pgettext("count", "Instances"), kind="number", decimals=0),
    ]
