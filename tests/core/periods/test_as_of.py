from datetime import UTC, datetime, timedelta

import pytest

from ocimon.core.periods.windows import resolve


@pytest.mark.parametrize("end", ["昨日の23時時点", "昨日の23時現在", "昨日23:00現在"])
def test_a_word_for_as_of_may_follow_an_end(end):
    now = datetime(2026, 6, 17, 3, tzinfo=UTC)
    window = resolve(None, None, end, now=now, zone=UTC, default=timedelta(hours=1))
    assert window.end == datetime(2026, 6, 16, 23, tzinfo=UTC)
