"""This module chooses what a review's money is totalled by."""

import re
from collections import Counter

from ocimon.catalog.fleet import Fleet
from ocimon.core.text import fold
from ocimon.tools.kit.names import key_spellings

BY_COMPARTMENT = "compartment"
_TEAM_KEYS = (
    r"team|squad|チーム",
    r"cost.?cent(er|re)|コストセンター",
    r"department|dept|business.?unit|部署|部門",
    r"owner|owned.?by|担当者?|所有者",
)
"""A tag's key that has one of these words names who pays. The likeliest comes first."""
_SHARES = (0.5, 0.2)
"""A tag that the first share of instances has is preferred. Below the last, compartments say more."""


def tag_keys(fleet: Fleet) -> Counter[str]:
    """Each key is counted by the running instances that have it."""
    return Counter(key for instance in fleet.instances.values() if instance.running for key in instance.tags)


def default_total(fleet: Fleet) -> str:
    """This is the tag that best names an instance's team, or else the compartment."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for key, count in tag_keys(fleet).most_common():
        counts[spellings.setdefault(fold(key), key)] += count
    running = sum(instance.running for instance in fleet.instances.values())
    found = (
        key
        for share in _SHARES
        for words in _TEAM_KEYS
        for key, count in counts.most_common()
        if count >= share * running and re.search(rf"(?<![a-z])({words})(name|id)?(?![a-z])", _words_of(key))
    )
    return next(found, BY_COMPARTMENT)


def grouping(fleet: Fleet, total_by: str) -> dict[str, str]:
    """These are `rightsize`'s arguments. "compartment" is a tag's key only where the fleet has that tag."""
    total_by = total_by.strip() or default_total(fleet)
    if fold(total_by) == BY_COMPARTMENT and not any(
        BY_COMPARTMENT in key_spellings(fold(key)) for key in tag_keys(fleet)
    ):
        return {"group_by": BY_COMPARTMENT}
    return {"group_by": "tag", "group_tag": total_by}


def _words_of(key: str) -> str:
    """The namespace goes, and "OwnerTeam" becomes two words."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key.rpartition(".")[2]))
