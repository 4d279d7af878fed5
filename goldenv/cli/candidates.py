"""The policies and learners that a command's settings name."""

from pathlib import Path

from goldenv.backtesting.baselines import BASELINES, own_name
from goldenv.cli.loading import Named, load_agent, load_code, with_code
from goldenv.cli.options import Values
from goldenv.cli.settings import listed
from goldenv.errors import SettingError
from goldenv.learners.custom import learner
from goldenv.learners.supervised import supervised
from goldenv.learners.sweeping.sweep import sweep

_MAKERS = {"learner": learner, "supervised": supervised, "sweep": sweep}


def load_candidates(references: object, custom: list[str] | None, algos: object) -> Values:
    """Candidates by name.

    Args:
        references: A list of `FILE.py:NAME`, agents' files and baselines' names; or a table from
            names to those, and to tables that describe learners.
        custom: The code that saved agents need.
        algos: The study's, whose names are taken.
    """
    if isinstance(references, dict):
        return {name: _load_entry(name, entry, custom) for name, entry in references.items()}
    taken = list(algos) if isinstance(algos, dict) else listed(algos)
    policies = {}
    for reference in map(str, listed(references)):
        policy = _load_policy(reference, custom)
        name = own_name(policy.name, taken)
        if name in policies:
            name = f"{Path(reference).stem}:{name}"
        policies[name] = policy.value
    if len(policies) < len(listed(references)):
        raise SettingError("two policies have the same file name and name: rename one")
    return policies


def _load_entry(name: str, entry: object, custom: list[str] | None) -> object:
    if not isinstance(entry, dict):
        return _load_policy(str(entry), custom).value
    kinds = entry.keys() & _MAKERS
    if len(kinds) != 1:
        raise SettingError(
            f'policies.{name} needs one of learner, supervised and sweep, set to "FILE.py:NAME"'
        )
    (kind,) = kinds
    code = load_code(str(entry[kind])).value
    arguments = with_code({key: value for key, value in entry.items() if key != kind})
    try:
        return _MAKERS[kind](code, **arguments)  # type: ignore[operator]
    except TypeError as error:
        raise SettingError(f"in policies.{name}, {error}") from None


def _load_policy(reference: str, custom: list[str] | None) -> Named:
    path = Path(reference)
    if ".py" in path.name:
        return load_code(reference)
    if path.exists():
        return Named(path.stem, load_agent(reference, custom))
    if reference in BASELINES:
        return Named(reference, reference)
    raise SettingError(f"there is no agent file {path}; name your own code as FILE.py:NAME")
