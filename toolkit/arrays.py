"""The type of an array of numbers."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
