"""Query results as `wire` carries them, so that a socket gives the very arrays that a file does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockwatt.base.errors import BlockwattError


def pack(array: NDArray[Any], buffers: list[bytes]) -> dict[str, Any]:
    """Describe the array in JSON's terms, and append its bulk to `buffers`."""
    if isinstance(array, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(array)
        data = array.data
        if data.dtype == object:
            data = np.where(mask, np.array(None), data)
        return {"mask": pack(mask, buffers), "data": pack(data, buffers)}
    if array.dtype != object:
        buffers.append(array.tobytes())
        return {"dtype": array.dtype.str}
    values = array.tolist()
    if all(value is None or isinstance(value, str) for value in values):
        return {"text": values}
    return {"objects": [_pack_object(value, buffers) for value in values]}


def _pack_object(value: object, buffers: list[bytes]) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | bytearray):
        return {"hex": value.hex()}
    if isinstance(value, np.ndarray):
        return {"array": pack(value, buffers)}
    if isinstance(value, list | tuple):
        return [_pack_object(item, buffers) for item in value]
    if isinstance(value, dict):
        return {"items": _pack_object(list(value.items()), buffers)}
    raise BlockwattError(f"a live run cannot send a column of {type(value).__name__}; cast it")


def unpack(description: dict[str, Any], buffers: Iterator[bytes]) -> NDArray[Any]:
    if "mask" in description:
        mask = unpack(description["mask"], buffers)
        return np.ma.MaskedArray(unpack(description["data"], buffers), mask)
    if "dtype" in description:
        return np.frombuffer(next(buffers), np.dtype(description["dtype"])).copy()
    if "text" in description:
        return np.fromiter(description["text"], object)
    return np.fromiter((_unpack_object(item, buffers) for item in description["objects"]), object)


def _unpack_object(value: Any, buffers: Iterator[bytes]) -> Any:
    if isinstance(value, list):
        return [_unpack_object(item, buffers) for item in value]
    if not isinstance(value, dict):
        return value
    if "hex" in value:
        return bytearray.fromhex(value["hex"])
    if "array" in value:
        return unpack(value["array"], buffers)
    return dict(_unpack_object(value["items"], buffers))
