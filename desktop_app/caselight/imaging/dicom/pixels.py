"""The stored values of a DICOM file's frames."""

from collections.abc import Callable
from typing import cast

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import generate_frames

from caselight.imaging.dicom.elements import skim
from caselight.imaging.series import Encoding
from caselight.runtime.arrays import Array

_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
DECODABLE_SYNTAXES = {*_CODECS, *uid.UncompressedTransferSyntaxes, uid.RLELossless}
_END_OF_IMAGE = b"\xff\xd9"


def frame_reader(
    data: bytes, pixel_start: int, encoding: Encoding, shape: tuple[int, int]
) -> Callable[[int], Array]:
    """A function from a frame's index to its values. Damage raises ValueError or RuntimeError."""
    syntax = encoding.transfer_syntax
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    dtype = np.dtype(f"{order}{encoding.kind}{encoding.bits_allocated // 8}")
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        data = skim(data).data
    if syntax in uid.UncompressedTransferSyntaxes:
        count = encoding.frames * shape[0] * shape[1]
        frames = np.frombuffer(data, dtype, count, pixel_start).reshape(-1, *shape)
        return lambda index: _stored_bits(frames[index], encoding)
    streams = list(generate_frames(data[pixel_start:], number_of_frames=encoding.frames))
    if len(streams) != encoding.frames:
        raise ValueError(f"it holds {len(streams)} of its {encoding.frames} frames")
    return lambda index: _stored_bits(_decode(streams[index], syntax, dtype, shape), encoding)


def _decode(
    stream: bytes, syntax: str, dtype: np.dtype[np.generic], shape: tuple[int, int]
) -> Array:
    if syntax == uid.RLELossless:
        return np.frombuffer(imagecodecs.dicomrle_decode(stream, dtype), dtype).reshape(shape)
    # Without this check, a truncated lossless JPEG decodes silently to wrong pixels.
    if _END_OF_IMAGE not in stream.rstrip(b"\0")[-10:]:
        raise ValueError("its compressed pixels are cut short")
    decoded = cast(Array, getattr(imagecodecs, _CODECS[uid.UID(syntax)])(stream))
    if decoded.shape != shape:
        raise ValueError(f"its pixels are {decoded.shape}, but its header says {shape}")
    return decoded.astype(dtype, copy=False)


def _stored_bits(values: Array, encoding: Encoding) -> Array:
    """Drop the bits above those stored, which may hold an overlay, and extend the sign."""
    spare = encoding.bits_allocated - encoding.bits_stored
    if not spare or encoding.kind == "f":
        return values
    shifted = values << spare
    shifted >>= spare
    return shifted
