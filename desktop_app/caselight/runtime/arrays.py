"""Array types, and how an array is stored inside a JSON record."""

import base64
import io
import math
import zlib
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class _AsCompressedNpy:
    """Tells pydantic to keep an array as the base64 of a zlib-compressed ``.npy``.

    A mask is packed first, as its shape and its bits, so that a body outline saves in a moment.
    """

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(
            _decode, serialization=core_schema.plain_serializer_function_ser_schema(_encode)
        )


def _encode(array: Array) -> object:
    if array.dtype == bool:
        return {"shape": list(array.shape), "bits": _encode(np.packbits(array))}
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(zlib.compress(buffer.getbuffer(), 1)).decode()


def _decode(stored: Any) -> Any:
    if isinstance(stored, dict):
        bits = np.unpackbits(_decode(stored["bits"]))[: math.prod(stored["shape"])]
        return bits.view(bool).reshape(stored["shape"])
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(stored))), allow_pickle=False)


StoredArray: TypeAlias = Annotated[Array, _AsCompressedNpy()]
