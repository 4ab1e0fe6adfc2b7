"""Array types, and how an array is stored inside a JSON record."""

import base64
import io
import zlib
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class _AsCompressedNpy:
    """Tells pydantic to keep an array as the base64 of a zlib-compressed ``.npy``."""

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(
            _decode, serialization=core_schema.plain_serializer_function_ser_schema(_encode)
        )


def _encode(array: Array) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(zlib.compress(buffer.getbuffer(), 1)).decode()


def _decode(text: str) -> Any:
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))), allow_pickle=False)


StoredArray: TypeAlias = Annotated[Array, _AsCompressedNpy()]
