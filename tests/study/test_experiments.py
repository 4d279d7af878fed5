"""Named agents, users' learners, and the differences between them."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from stable_baselines3.common.callbacks import BaseCallback

import goldenv
from goldenv import simulate
from goldenv.errors import PolicyError, SettingError
from goldenv.study.difference import paired_difference
from goldenv.study.statistics import SharpeBootstrap

MARKET = simulate.known_market("trend", 1000).market
SMALL = {"seeds": 2, "folds": 2, "steps": 8000, "fallback": False, "jobs": 1}


def crossover(fast, slow):
    def above(bars):
        return bars["close"].rolling(fast).mean() > bars["close"].rolling(slow).mean()

    return goldenv.vectorized(above)


def test_a_named_agent_is_the_agent_of_a_study_with_its_settings():
    own = {"algo": "a2c", "features": ["returns"], "reward": "profit", "stop_loss": 0.01}
    both = goldenv.compare(MARKET, algos={"plain": {}, "other": own}, **SMALL)
    alone = goldenv.compare(MARKET, algos=own.pop("algo"), **own, **SMALL)
    assert both.returns["other"].tolist() == alone.returns["a2c"].tolist()
    assert both.results["plain"].settings.stop_loss is None
    assert both.trials == 6
    lead = both.table.loc["other", "sharpe"] - both.table.loc["plain", "sharpe"]
    assert both.ablation.loc["other", "lead"] == pytest.approx(lead)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"costs": "cfd"}, "broker's terms"),
        ({"rewards": "profit"}, "reward"),
        ({"steps": -1}, "steps"),
        ({"algo": "ppo2"}, "ppo2"),
    ],
)
def test_a_bad_configuration_is_named(own, message):
    with pytest.raises(SettingError, match=rf"algos\['odd'\].*{message}"):
        goldenv.compare(MARKET, algos={"fine": {}, "odd": own})


def test_a_study_takes_callbacks_and_keeps_logs(tmp_path):
    class Starts(BaseCallback):
        def _on_training_start(self):
            (tmp_path / f"started-{len(list(tmp_path.glob('started*')))}").touch()

        def _on_step(self):
            return True

    goldenv.compare(MARKET, callbacks=Starts(), tensorboard=tmp_path / "logs", **SMALL)
    assert len(list(tmp_path.glob("started*"))) == 4
    assert len(list(tmp_path.glob("logs/ppo/*/*/events*"))) == 4


def test_a_learner_sees_only_the_past_and_its_seeds_are_averaged():
    def fit(train, seed):
        size = (len(train.whole) + 100 * seed) / 1000
        return lambda view: size

    study = goldenv.compare(MARKET, {"own": goldenv.learner(fit)}, algos=[], **SMALL)
    assert study.results["own"].targets.tolist() == pytest.approx([0.45] * 300 + [0.75] * 300)
    assert study.verdicts["own"].verified


def test_a_learner_that_brings_later_bars_is_not_verified():
    ahead = MARKET.bars["close"].diff().shift(-1).fillna(0)

    def fit(train, seed):
        return lambda view: np.sign(ahead[view.time])

    study = goldenv.compare(MARKET, {"own": goldenv.learner(fit)}, algos=[], **SMALL)
    assert not study.verdicts["own"].verified


def test_a_learner_that_fails_is_named():
    for fit, message in ((lambda *_: 1 / 0, "ZeroDivisionError"), (lambda *_: 3, "must return")):
        with pytest.raises(PolicyError, match=f"learner own.*{message}"):
            goldenv.compare(MARKET, {"own": goldenv.learner(fit)}, algos=[], **SMALL)


def test_a_difference_allows_for_the_bars_and_the_seeds():
    def rejections(gain, spread):
        count = 0
        for seed in range(100):
            generator = np.random.default_rng(seed)
            common, first, second = generator.normal(0, 0.01, (3, 1000))
            sharpes = generator.normal(0, spread, (2, 5))  # what each seed adds by luck
            drifts = np.add(sharpes.mean(axis=1), [gain, 0]) * 0.01 / 252**0.5
            returns = {"a": common + first / 10 + drifts[0], "b": common + second / 10 + drifts[1]}
            seeds = {name: dict(enumerate(own)) for name, own in zip("ab", sharpes, strict=True)}
            bootstrap = SharpeBootstrap(returns, 252, seed, draws=300)
            count += paired_difference(bootstrap, "a", "b", seeds).p_value < 0.05
        return count

    assert rejections(gain=0, spread=0) <= 10
    assert rejections(gain=0, spread=0.5) <= 10
    assert rejections(gain=0.5, spread=0.1) >= 90


@pytest.mark.parametrize("seed", range(2))
def test_on_noise_no_kind_of_experiment_shows_skill(seed):
    policies = {
        "boosted": goldenv.supervised(HistGradientBoostingRegressor(max_iter=20), horizon=5),
        "swept": goldenv.sweep(crossover, fast=[2, 5, 10], slow=[20, 50, 100]),
    }
    algos = {"plain": {}, "profit": {"reward": "profit"}}
    study = goldenv.compare(simulate.random_walk(2000, seed=seed), policies, algos=algos, **SMALL)
    assert [verdict.beats_baselines for verdict in study.verdicts.values()] == [False] * 4
    assert study.difference("profit", "plain").p_value > 0.05


SHARED_STATE = {"bars": 0}


def test_what_a_fit_remembers_never_reaches_an_earlier_fold(tmp_path):
    def fit(train, seed):
        SHARED_STATE["bars"] = max(SHARED_STATE["bars"], len(train))
        return lambda view: SHARED_STATE["bars"] / 1000

    for options in ({}, {"out": tmp_path}, {"out": tmp_path}, {"jobs": 2}):
        study = goldenv.compare(MARKET, {"own": goldenv.learner(fit)}, algos=[], **SMALL | options)
        assert study.results["own"].targets.tolist() == [0.4] * 300 + [0.7] * 300


def test_a_fit_may_load_only_earlier_or_unrelated_prices(tmp_path):
    def run(load):
        learner = goldenv.learner(lambda train, seed: load(train) and "flat")
        return goldenv.compare(MARKET, {"own": learner}, algos=[], **SMALL)

    path = tmp_path / "prices.csv"
    MARKET.bars.to_csv(path)
    with pytest.raises(goldenv.LookAheadError, match="use the market that it is given"):
        run(lambda train: goldenv.load_market(path))
    assert (
        run(lambda train: goldenv.load_market(path, end=train.index[-1])).verdicts["own"].verified
    )
    other = simulate.random_walk(1000, seed=5).bars
    other.to_csv(path)
    assert run(lambda train: goldenv.load_market(path)).verdicts["own"].verified
