"""Forecast memory a day ahead on a trace, and time leaks that are planted in it."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trace import CREDIT, DATA, hourly, load, print_table, usage_at
from ocimon.analysis.forecast import trends
from ocimon.analysis.usage import MEMORY_HISTORY
from ocimon.core.times import DAY, HOUR, MINUTE

LEAKS = ((0.25, 96), (0.5, 48), (1, 24), (2, 12), (5, 8), (20, 2))
"""Points an hour, and for how many hours it has leaked."""


def moments(trace, every):
    """At odd minutes and ever different hours, from day 8 until a day before the end."""
    return pd.date_range(trace.day(8) + 35 * MINUTE, trace.cpu.index[-1] - DAY, freq=every)


def day_ahead(trace, every=7 * HOUR):
    """Each method's mean absolute error over the same forecasts, and the share that claimed a trend."""
    memory, hours = trace.memory, hourly(trace.memory, "mean")
    errors, rising = [], []
    for now in moments(trace, every):
        found = trends(usage_at(memory, hours, now, MEMORY_HISTORY))
        week = hours.loc[now - 7 * DAY : now]
        ago = pd.Series((week.index - now) / DAY, week.index)
        ago = week.notna().mul(ago, axis=0).where(week.notna())
        slope = ((ago - ago.mean()) * (week - week.mean())).sum() / ((ago - ago.mean()) ** 2).sum()
        forecasts = {
            "ocimon": pd.Series({vm: trend.after(DAY) for vm, trend in found.items()}, dtype=float),
            "The last value": memory.loc[now],
            "The last hour's mean": memory.loc[now - 55 * MINUTE : now].mean(),
            "A straight line through the week": (week.mean() + slope * (1 - ago.mean())).clip(0, 100),
        }
        errors.append(pd.DataFrame(forecasts).sub(memory.loc[now + DAY], axis=0).dropna().abs())
        rising += [trend.pattern == "rising" for trend in found.values()]
    return pd.concat(errors).mean(), np.mean(rising)


def planted(trace, rate, age):
    """A leak on top of each machine's own memory: (predicted / true) time to full, and whether in range.

    The truth is when the leak alone fills what the machine's median left free over the days around.
    """
    ratios, in_range = [], []
    for now in moments(trace, 101 * HOUR):
        memory = trace.memory.loc[now - MEMORY_HISTORY - DAY : now]
        leak = rate * ((memory.index - now) / HOUR + age).to_numpy().clip(0)
        truth = (100 - trace.memory.loc[now - DAY : now + DAY].median()) / rate - age
        leaking = memory.add(leak, axis=0).clip(upper=100)
        found = trends(usage_at(leaking, hourly(leaking, "mean"), now, MEMORY_HISTORY))
        watched = memory.loc[now - age * HOUR :].notna().mean() > 0.9
        for vm in truth.index[watched & (truth * rate > 10) & truth.index.isin(list(found))]:
            earliest, likeliest, latest = found[vm].hours_to(100) or (np.nan,) * 3
            ratios.append(likeliest / truth[vm])
            in_range.append(earliest <= truth[vm] <= latest)
    return np.array(ratios), np.array(in_range)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "bitbrains-august")
    trace = load(parser.parse_args().folder)
    errors, rising = day_ahead(trace)
    print_table(
        ("Memory 24 h ahead", "Mean absolute error, points"), *((n, f"{e:.2f}") for n, e in errors.items())
    )
    print(f"ocimon claimed a trend in {rising:.2%} of its forecasts.\n")
    rows = []
    for rate, age in LEAKS:
        ratios, in_range = planted(trace, rate, age)
        error = np.abs(ratios - 1)
        shares = (np.isfinite(error).mean(), (error <= 0.2).mean(), np.nanmedian(error), in_range.mean())
        rows.append(
            (f"{rate} points an hour for {age} h", len(ratios), *(f"{share:.1%}" for share in shares))
        )
    print_table(
        ("Planted leak", "Cases", "Found", "Found and within 20%", "Median error", "Found and in range"),
        *rows,
    )
    print(CREDIT)


if __name__ == "__main__":
    main()
