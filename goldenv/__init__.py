"""Gold trading as a Gymnasium environment, with classical baselines and an honest verdict."""

from pathlib import Path

import gymnasium
import lazy_loader

__version__ = "0.2.0"

# In a checkout, `agents` and `baselines` here are links to the folders beside this one. Git on
# Windows writes a link as a small text file, so the folders are then looked for where they are.
if (Path(__file__).parent / "agents").is_file():
    __path__.append(str(Path(__file__).parents[1]))

# Each name in __init__.pyi is imported on first use, so that `goldenv --help` need not wait.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "goldenv/GoldTrading-v0",
    entry_point="goldenv.envs.single:GoldTradingEnv",
    vector_entry_point="goldenv.envs.vector:GoldTradingVectorEnv",
)
