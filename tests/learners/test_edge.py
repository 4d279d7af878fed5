import numpy as np
import pytest
from pytest import approx
from scipy import stats

from goldenv.learners.edge import fit_edge
from goldenv.learners.edge.families import SIZES, Products
from goldenv.learners.edge.model import CONSTANT, RAMP

ROWS = 6000


def sample(seed, columns=25):
    generator = np.random.default_rng(seed)
    inputs = generator.normal(size=(ROWS, columns)).astype("f4")
    inputs[:, 0] = generator.integers(5, size=ROWS)
    return inputs, generator.normal(size=ROWS)


SHAPES = {
    "a line": (lambda x: 0.1 * x[:, 3], [3]),
    "a category": (lambda x: np.array([0.2, -0.2, 0, 0.1, -0.1])[x[:, 0].astype(int)], [0]),
    "a valley": (lambda x: 0.25 * (abs(x[:, 4]) - 0.8), [4]),
    "a tail": (lambda x: 0.8 * ((x[:, 5] > 1.65) - 0.05), [5]),
    "a slope that turns round": (lambda x: 0.15 * x[:, 6] * np.sign(x[:, 7]), [6, 7]),
    "two conditions": (lambda x: 0.15 * np.sign(x[:, 8] * x[:, 9]), [8, 9]),
    "two effects": (lambda x: 0.12 * x[:, 1] + 0.12 * np.sign(x[:, 2]), [1, 2]),
    "many small lines": (lambda x: 0.035 * x[:, 1:].sum(axis=1), None),
}


@pytest.mark.parametrize("name", SHAPES)
def test_it_finds_each_shape_among_noisy_columns(name):
    effect, columns = SHAPES[name]
    (inputs, noise), (fresh, _) = sample(0), sample(1)
    edge = fit_edge(inputs, effect(inputs) + noise)
    assert np.corrcoef(edge.forecast(fresh), effect(fresh))[0, 1] > 0.8
    if columns:
        assert sorted(np.argsort(-edge.reliance(fresh))[: len(columns)]) == columns


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_almost_no_forecast_however_its_size_varies(seed):
    inputs, noise = sample(seed)
    target = noise * np.exp(inputs[:, 1])
    assert fit_edge(inputs, target).forecast(inputs).std() < 0.02 * target.std()


def test_an_effect_that_has_ended_is_not_forecast():
    inputs, noise = sample(0)
    first_half = np.arange(ROWS) < ROWS / 2
    ended, begun = (
        fit_edge(inputs, 0.25 * inputs[:, 3] * when + noise).forecast(inputs).std()
        for when in (first_half, ~first_half)
    )
    assert ended < 0.01
    assert begun > 0.1


def test_a_rows_forecast_does_not_depend_on_the_other_rows():
    inputs, noise = sample(0)
    edge = fit_edge(inputs, SHAPES["two conditions"][0](inputs) + noise)
    assert edge.forecast(inputs)[:7].tolist() == [edge.forecast(row[None])[0] for row in inputs[:7]]


def test_evidence_matches_the_normal_likelihoods():
    inputs, noise = sample(0)
    line = inputs[:, 3].clip(-4, 4) / 4
    target = 0.2 * line + noise
    ramp = np.array([(3, 0, 4, 0)], RAMP)
    posterior = Products(CONSTANT, ramp, inputs, np.ones(ROWS)).weigh(target)
    t_statistic = line @ target / np.linalg.norm(line)
    with_effect = stats.norm.pdf(t_statistic, scale=np.sqrt(1 + ROWS * SIZES**2)).mean()
    assert posterior.evidence == approx(np.log(with_effect / stats.norm.pdf(t_statistic)), abs=0.1)


@pytest.mark.parametrize("inputs", [np.zeros((100, 3)), np.zeros((100, 0)), np.eye(100)[:, :3]])
def test_columns_that_say_nothing_are_harmless(inputs):
    target = np.resize([1.0, -1.0], 100)
    assert fit_edge(inputs.astype("f4"), target).forecast(inputs) == approx(0, abs=0.05)
