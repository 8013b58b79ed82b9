"""Query results as `wire` carries them, so that a socket gives the very arrays that a file does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any], buffers: list[bytes]) -> dict[str, Any]:
    """Describe a column of numbers, text or lists in JSON's terms. Its bulk goes to `buffers`."""
    if isinstance(array, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(array)
        data = array.data
        if data.dtype == object:
            data = np.where(mask, np.array(None), data)
        return {"mask": pack(mask, buffers), "data": pack(data, buffers)}
    if array.dtype != object:
        buffers.append(array.tobytes())
        return {"dtype": array.dtype.str}
    return {"objects": [pack(v, buffers) if isinstance(v, np.ndarray) else v for v in array]}


def unpack(description: dict[str, Any], buffers: Iterator[bytes]) -> NDArray[Any]:
    if "mask" in description:
        mask = unpack(description["mask"], buffers)
        return np.ma.MaskedArray(unpack(description["data"], buffers), mask)
    if "dtype" in description:
        return np.frombuffer(next(buffers), np.dtype(description["dtype"])).copy()
    values = (unpack(v, buffers) if isinstance(v, dict) else v for v in description["objects"])
    return np.fromiter(values, object)
