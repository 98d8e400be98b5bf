"""The ledger, the timeline and the log, with numbers made by hand."""

import json
import logging

import pytest

from wattdb_common.logs import JsonFormatter
from wattdb_master.monitoring.ledger import Ledger
from wattdb_master.monitoring.timeline import SAMPLE_S, STEPS_S, Sample, Timeline


def row(name, work=0.0, idle=0.0, asleep=0.0, transition=0.0, always_on=0.0):
    uses = {"work": work, "idle": idle, "asleep": asleep, "transition": transition}
    return {
        "name": name,
        "joules": sum(uses.values()),
        "measured_joules": 0.0,
        "always_on_joules": always_on,
        **{f"{use}_joules": joules for use, joules in uses.items()},
    }


def test_totals_outlive_a_master_and_a_node(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.carry_over([row("a", work=5, idle=10, always_on=30), row("b", asleep=2, always_on=20)])
    ledger.add_query(4)
    ledger.save()

    ledger = Ledger(tmp_path)
    rows = ledger.carry_over([row("a", transition=3, always_on=2), row("b", idle=1, always_on=1)])
    assert [node["joules"] for node in rows] == [18, 3]
    ledger.carry_over([row("a", transition=3, always_on=2)])
    ledger.carry_over([row("a", transition=3, always_on=2), row("b")])
    assert (ledger.total("joules"), ledger.saved_joules()) == (21, 32)
    parts = {"queries": 4, "other work": 1, "idle": 11, "asleep": 2, "transition": 3}
    assert ledger.by_purpose() == parts


@pytest.mark.parametrize("age_s", [0, 60, 2000, 2 * 86400])
@pytest.mark.parametrize("span_s", STEPS_S)
def test_a_timeline_is_bounded_covers_its_span_and_keeps_the_means(age_s, span_s):
    timeline = Timeline()
    for now_s in range(0, age_s + 1, SAMPLE_S):
        timeline.add(Sample(now_s, 30 * now_s, 20 * now_s, now_s / 2, 3 * now_s))
    series = timeline.series(span_s, age_s)
    ages_s = series.pop("ago_s")
    assert min(30, age_s) <= len(ages_s) <= 300
    if age_s:
        assert ages_s[0] == pytest.approx(min(age_s, span_s), rel=0.05)
        means = {name: set(values) for name, values in series.items()}
        assert means == {"watts": {30}, "always_on_watts": {50}, "busy_nodes": {0.5}, "per_s": {3}}


def test_a_log_record_is_one_line_whatever_it_holds():
    error = ValueError("two\nlines")
    record = logging.getLogger().makeRecord(
        "",
        logging.ERROR,
        "",
        0,
        "a %s",
        ('"b"\n',),
        (ValueError, error, None),
        extra={"query_id": 7},
    )
    (line,) = JsonFormatter().format(record).splitlines()
    fields = json.loads(line)
    assert fields.pop("time").endswith("+00:00")
    assert fields == {
        "level": "error",
        "message": 'a "b"\n',
        "query_id": 7,
        "exception": "ValueError: two\nlines",
    }
