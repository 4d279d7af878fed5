"""The script that derives the monitor's thresholds measures the monitor itself."""

import pandas as pd
import thresholds

from goldenv.monitoring import drift


def test_each_measured_threshold_is_where_the_monitor_starts_to_alarm(monkeypatch):
    series = thresholds.watched_series("clustered", seed=3)
    reference = pd.DataFrame({name: periods.old for name, periods in series.items()})
    recent = pd.DataFrame({name: periods.new for name, periods in series.items()})
    allowance = thresholds.largest_quiet_allowance(series)
    record = thresholds.smallest_quiet_record(series)

    def alarms(false_alarms, record):
        monkeypatch.setattr(drift, "FALSE_ALARMS", false_alarms)
        monkeypatch.setattr(drift, "RECORD", record)
        return bool(drift.find_drift(reference, recent, thresholds.MAIN).spans)

    assert not alarms(allowance, record)
    assert alarms(1.1 * allowance, record)
    assert alarms(allowance, record - 0.02)
