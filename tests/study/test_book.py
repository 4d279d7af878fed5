"""A study's folder as a lab book."""

import json
import shutil
from pathlib import Path

import pytest

import goldenv
from goldenv import agents, simulate
from goldenv.errors import DataError, SettingError

MARKET = simulate.known_market("trend", 1500).market
RELEASED = Path(__file__).parents[1] / "released" / "run"


def fit_side(train, seed):
    side = 1 if train.returns[-50:].mean() > 0 else -1
    return lambda view: side / (1 + seed)


def momentum(bars_back):
    return goldenv.vectorized(lambda bars: bars["close"].diff(bars_back) > 0)


@pytest.fixture
def fits(monkeypatch):
    """The number of bars that each fit in this process was given."""
    seen = []
    learner = type(goldenv.learner(fit_side))
    fit, train = learner.fit, agents.train
    monkeypatch.setattr(learner, "fit", lambda *a: seen.append(len(a[1])) or fit(*a))
    monkeypatch.setattr(
        "goldenv.agents.learner.train", lambda *a, **k: seen.append(len(a[0])) or train(*a, **k)
    )
    return seen


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_more_bars_or_another_candidate_fit_only_what_is_new(tmp_path, fits):
    options = {"seeds": 1, "steps": 8000, "fallback": False, "fold_length": "1y", "jobs": 1}
    policies = {
        "own": goldenv.learner(fit_side),
        "swept": goldenv.sweep(momentum, bars_back=[2, 9]),
    }

    def run(bars):
        fits.clear()
        return goldenv.compare(MARKET.span(0, bars), policies, out=tmp_path, **options)

    first = run(1100)
    assert len(fits) == 2 * len(first.folds)
    assert set(first.folds["test_from"].dt.month) == {1}
    run(1105)
    assert fits == []
    longer = run(1500)
    assert len(fits) == 2 * (len(longer.folds) - len(first.folds)) > 0
    assert longer.returns.loc[first.returns.index, list(first.returns)].equals(first.returns)
    assert longer.trials == first.trials

    policies["other"] = goldenv.learner(lambda train, seed: "buy_and_hold")
    assert run(1500).trials == first.trials + 1
    assert len(fits) == len(longer.folds)


def test_ideas_tried_one_at_a_time_are_corrected_as_many(tmp_path):
    ideas = {f"idea_{n}": momentum(n) for n in (200, 150, 100, 5)}
    for name, idea in ideas.items():
        last = goldenv.compare(MARKET, {name: idea}, algos=[], out=tmp_path)
    alone = goldenv.compare(MARKET, {name: idea}, algos=[])
    assert (last.trials, alone.trials) == (4, 1)
    assert last.verdicts[name].p_value == pytest.approx(min(1, 4 * alone.verdicts[name].p_value))
    assert "3 other candidates" in str(last.verdicts[name])
    assert goldenv.compare(MARKET, {"renamed": idea}, algos=[], out=tmp_path).trials == 4


def test_no_result_is_overwritten(tmp_path):
    def run(size=1, lag=1, **options):
        features = {"change": lambda bars: bars["close"].diff(lag)}
        policies = {"mine": lambda view: size}
        goldenv.compare(MARKET, policies, algos=[], features=features, out=tmp_path, **options)
        return contents(tmp_path)["results.json"]

    written = [run(**change) for change in ({}, {"size": 0.5}, {"lag": 2}, {"costs": "cfd"})]
    assert run(costs="cfd") == written[-1]
    kept = [(page / "results.json").read_bytes() for page in sorted(tmp_path.glob("history/*"))]
    assert kept == written[:-1]


def test_other_data_and_users_files_are_refused(tmp_path):
    goldenv.compare(MARKET, algos=[], out=tmp_path / "run")
    before = contents(tmp_path / "run")
    for other in (MARKET.span(0, 999), MARKET.bars * 1.01, simulate.random_walk(2000)):
        with pytest.raises(SettingError, match="other data"):
            goldenv.compare(other, algos=[], out=tmp_path / "run")
    assert contents(tmp_path / "run") == before
    (tmp_path / "report.html").write_text("my own")
    with pytest.raises(SettingError, match=r"your own report\.html"):
        goldenv.compare(MARKET, algos=[], out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "my own"


def test_a_moved_folder_resumes_and_changed_code_is_fitted_again(tmp_path, fits):
    def run(fit, folder):
        fits.clear()
        policies = {"own": goldenv.learner(fit)}
        return goldenv.compare(MARKET, policies, algos=[], seeds=2, out=tmp_path / folder, jobs=1)

    first = run(fit_side, "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    lost, damaged, *_ = sorted(tmp_path.glob("there/agents/*"))
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:20])
    assert run(fit_side, "there").returns.equals(first.returns)
    assert len(fits) == 2
    run(lambda train, seed: "flat", "there")
    assert len(fits) == 8


def test_a_saved_study_loads_whole(tmp_path):
    policies = {"=mine": momentum(5), "swept": goldenv.sweep(momentum, bars_back=[2, 9])}
    study = goldenv.compare(MARKET, policies, algos=[], out=tmp_path, jobs=1)
    loaded = goldenv.load_study(tmp_path)
    assert loaded.returns.equals(study.returns)
    assert loaded.table.equals(study.table)
    assert loaded.verdicts == study.verdicts
    assert loaded.choices["swept"].equals(study.choices["swept"])
    assert loaded.paper_table() == (tmp_path / "table.tex").read_text()


def test_a_study_of_the_first_release_loads():
    loaded = goldenv.load_study(RELEASED)
    stored = json.loads((RELEASED / "results.json").read_text())
    assert loaded.table["sharpe"].tolist() == [row["sharpe"] for row in stored["table"]]
    assert loaded.verdicts["ppo"].p_value == stored["verdicts"]["ppo"]["p_value"]
    assert list(loaded.returns) == list(loaded.table.index)


def test_what_is_no_study_is_named(tmp_path):
    with pytest.raises(DataError, match="no finished study"):
        goldenv.load_study(tmp_path)
    for text, message in (('{"format": 99}', "newer"), ("{", "damaged"), ("[]", "damaged")):
        (tmp_path / "results.json").write_text(text)
        with pytest.raises(DataError, match=message):
            goldenv.load_study(tmp_path)


def test_a_study_is_not_saved_among_trials_that_it_did_not_count(tmp_path):
    goldenv.compare(MARKET, [momentum(5)], algos=[]).save(tmp_path)
    with pytest.raises(SettingError, match="pass it to compare as out"):
        goldenv.compare(MARKET, [momentum(9)], algos=[]).save(tmp_path)
