"""Whatever selects instances, the reader recognises and masking hides."""

from dataclasses import replace
from random import Random

import pytest

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.chat.privacy.handles import HANDLE, Handles
from ocimon.chat.reader.vocabulary import mentions
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.names import PUBLIC_KINDS, names_in
from ocimon.tools.kit.selection import matching

SECRET = "zqj"
"""Every generated name holds this and no word does, so even a part of a name shows if it leaves."""
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
WAYS_TO_TYPE = [
    str,
    str.upper,
    lambda text: text.translate(FULL_WIDTH),
    lambda text: text.replace(SECRET, "zq\u200bj"),
]
SENTENCES = ["CPU of {}?", "{}のCPUは？", "「{}」に一致するものはありません。", 'Is "{}", by chance, slow?']


def random_fleet(random):
    def name():
        affixes = ["", "a", "X1", "web-", "b_", "経理", "ß", "(x) ", "[0]"]
        return f"{random.choice(affixes)}{SECRET}{random.randrange(99)}{random.choice(affixes)}".strip()

    def ocid(kind):
        return f"ocid1.{kind}.oc1.nrt.{SECRET}{random.randrange(10**9)}"

    twin = name()
    instances = [
        Resource(
            ocid("instance"),
            called,
            "ap-tokyo-1",
            ocid("compartment"),
            "/".join(name() for _ in range(random.randint(1, 3))),
            image=name(),
            pool=name(),
            pool_id=ocid("instancepool"),
            tags={name(): name(), f"{name()}.{name()}": name()},
            addresses=(f"10.77.0.{number}", f"{SECRET}host{number}.{SECRET}.example"),
        )
        for number, called in enumerate([twin, twin, name()])
    ]
    paths = {instance.compartment_id: instance.compartment for instance in instances}
    alarms = (name(), f"{name()} CPU high", f'Disk of "{name()}" over 80%', f"{name()}のメモリ（重要）")
    return Fleet({one.id: one for one in instances}, paths, ("ap-tokyo-1",), alarm_names=alarms)


def spellings(fleet):
    """The documented ways to name things are listed apart from the index, which may know more."""
    for one in fleet.instances.values():
        names = (one.id, one.name, fleet.labels[one.id], *one.addresses, one.addresses[1].split(".")[0])
        yield from (("instance", name) for name in names)
        path = one.compartment
        yield from (("compartment", t) for t in (one.compartment_id, path, f"root/{path}", *path.split("/")))
        yield from (("pool", one.pool), ("pool", one.pool_id), ("image", one.image))
        for full_key, value in one.tags.items():
            for key in (full_key, full_key.rpartition(".")[2]):
                yield from (("tag", t) for t in (key, value, f"{key}={value}", f"{key} : {value}"))
    for kind, _, written, _ in names_in(fleet).selecting():
        if kind not in (*PUBLIC_KINDS, "alarm"):
            yield kind, written


@pytest.mark.parametrize("seed", range(8))
def test_every_spelling_that_selects_is_recognised_and_masked(seed):
    random = Random(seed)
    fleet = random_fleet(random)
    for kind, spelling in spellings(fleet):
        typed = random.choice(WAYS_TO_TYPE)(spelling)
        argument = {"instances": [typed]} if kind == "instance" else {kind: typed}
        assert matching(fleet, Scope(**argument)), argument
        sentence = random.choice(SENTENCES).format(typed)
        assert mentions(sentence, fleet), sentence
        for sent in (
            Handles(fleet, sentence).typed(sentence),
            Handles(fleet, "").prose(sentence),
            str(Handles(fleet, "").arguments(argument)),
        ):
            assert SECRET not in fold(sent) and "10.77" not in fold(sent), sentence


@pytest.mark.parametrize("seed", range(8))
def test_an_alarms_name_is_masked_whole_and_is_no_name_to_the_reader(seed):
    random = Random(seed)
    fleet = random_fleet(random)
    for name in fleet.alarm_names:
        sentence = random.choice(SENTENCES).format(random.choice(WAYS_TO_TYPE)(name))
        assert mentions(sentence, fleet) == mentions(sentence, replace(fleet, alarm_names=()))
        for sent in (Handles(fleet, sentence).question, Handles(fleet, "").prose(sentence)):
            assert len(HANDLE.findall(sent)) == 1 and SECRET not in fold(sent), sentence
