"""Names for the kinds of array that the other modules pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Record = Any
"""One row of a structured array. Compiled code reads its fields as attributes."""
