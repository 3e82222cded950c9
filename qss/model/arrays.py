"""The arrays in which facts about a whole mesh are kept. Most have one element for each dataset."""

import numpy as np
from numpy.typing import NDArray

Nodes = NDArray[np.intp]
"""Datasets' numbers, or other whole numbers by dataset."""
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
