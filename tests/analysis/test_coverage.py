from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.analysis.coverage import Coverage
from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.metric import CPU, GPU, HYPERVISOR_CPU
from tests.analysis.plain_coverage import passes, plainly_covered

FLEET = Fleet({}, {"t": "root", "prod": "prod"}, ("tokyo", "osaka"), "t")
one_of = st.sampled_from
words, patterns = st.text("aAbéÉ.東\n*|", max_size=3), st.text("aAbéÉ.東***|", max_size=4)
operators = one_of(["=", "==", "!=", "=~", "=~", "!~"])
regions, compartments = one_of(["tokyo", "tokyo", "osaka"]), one_of(["t", "prod", "unknown"])
instances = st.builds(
    Resource,
    words,
    words,
    regions,
    compartments,
    pool_id=words,
    shape=one_of(["", "VM.Standard.E4.Flex", "VM.GPU.A10.1"]),
    monitoring=st.booleans(),
)
dimensions = one_of(["resourceId", "resourceDisplayName", "instancePoolId", "shape", "misspelt"])
filters = st.lists(st.builds('{} {} "{}"'.format, dimensions, operators, patterns), max_size=2).map(", ".join)
terms = st.builds("{}[1m]{{{}}}.max() > 9".format, one_of([CPU.oci_name, GPU.oci_name, "Other"]), filters)
queries = st.lists(terms, min_size=1, max_size=2).map(" || ".join)
alarms = st.builds(
    Alarm,
    region=regions,
    namespace=one_of([CPU.namespace, GPU.namespace, HYPERVISOR_CPU.namespace, "oci_lbaas"]),
    query=queries,
    metric_compartment_id=compartments,
    subtree=st.booleans(),
    enabled=one_of([True, True, True, False]),
    queries=st.lists(queries, max_size=1).map(tuple),
    resource_group=one_of([None, None, None, "host"]),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(alarms, min_size=3, max_size=6), st.lists(instances, min_size=4, max_size=12))
def test_the_index_covers_what_testing_each_pair_does(alarms, instances):
    coverage = Coverage(instances, FLEET)
    for alarm in alarms:
        covered = (
            coverage.selected(alarm) & coverage.placed(alarm, alarm.subtree) & coverage.able_to_fire(alarm)
        )
        assert coverage.among(covered) == plainly_covered(alarm, instances, FLEET)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab*|", max_size=6), st.lists(st.text("ab", max_size=4), min_size=5))
def test_a_pattern_names_what_its_regex_matches(pattern, names):
    given = mql.Filter("resourcedisplayname", "=~", pattern)
    assert set(given.named(names)) == {name for name in names if passes(given)(Resource("", name, "", ""))}
