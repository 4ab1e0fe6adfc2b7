import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from caselight.imaging.index import index_paths
from caselight.imaging.loading import find_series, load_image
from caselight.runtime.errors import InputError
from tests.imaging.scanner import dataset, make_enhanced, make_slices, ramp, save

SIGNED = 20 * ramp() - 2000
ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(
        pixels, lossless=True, bitspersample=12
    ),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(
        pixels, codecformat="J2K", reversible=True
    ),
}


def compress(item, syntax, frames, keep=None):
    """As scanners do with signed pixels: twelve bits of two's complement, coded as unsigned."""
    streams = [bytes(ENCODERS[syntax](each.view(np.uint16) & 0xFFF))[:keep] for each in frames]
    item.PixelData, item.BitsStored, item.HighBit = encapsulate(streams), 12, 11
    item.file_meta.TransferSyntaxUID = syntax


@pytest.mark.parametrize(
    "syntax",
    [*ENCODERS, *uid.UncompressedTransferSyntaxes, uid.RLELossless],
    ids=lambda syntax: syntax.keyword,
)
def test_every_transfer_syntax_gives_the_same_signed_values(tmp_path, syntax):
    slices = make_slices(SIGNED, RescaleIntercept=-1024)
    for item, pixels in zip(slices, SIGNED, strict=True):
        if syntax in ENCODERS:
            compress(item, syntax, [pixels])
        elif syntax == uid.RLELossless:
            item.compress(syntax)
        else:
            item.file_meta.TransferSyntaxUID = syntax
            item.PixelData = pixels.astype("<i2" if syntax.is_little_endian else ">i2").tobytes()
    volume = load_image(save(slices, tmp_path))
    assert (volume.voxels.dtype, volume.units) == (np.int16, "HU")
    assert np.array_equal(volume.voxels, SIGNED - 1024)


def test_a_compressed_frame_that_is_cut_short_is_refused(tmp_path):
    slices = make_slices(SIGNED)
    compress(slices[2], uid.JPEGLosslessSV1, [SIGNED[2]], keep=-12)
    with pytest.raises(InputError, match="IM0002 is damaged"):
        load_image(save(slices, tmp_path))


@pytest.mark.parametrize("syntax", [None, uid.JPEGLSLossless])
def test_enhanced_frames_are_sorted_and_each_has_its_own_rescaling(tmp_path, syntax):
    slices = make_slices(SIGNED)
    slices[1].RescaleSlope = 2
    whole = make_enhanced(slices[::-1], uid.EnhancedCTImageStorage)
    if syntax:
        compress(whole, syntax, SIGNED[::-1])
    volume = load_image(save([whole], tmp_path) / "IM0000")
    assert np.array_equal(volume.voxels, SIGNED * np.array([1, 2, 1, 1])[:, None, None])
    assert (volume.voxels.dtype, volume.grid.spacing_mm) == (np.int16, (2, 1.5, 1))


def test_files_with_no_preamble_and_open_ended_sequences_are_read(tmp_path):
    for number, item in enumerate(make_slices()):
        del item.file_meta
        inner = dataset(ReferencedSOPInstanceUID="1.2", Rows=99)
        inner.is_undefined_length_sequence_item = True
        item.ReferencedImageSequence = [inner]
        item["ReferencedImageSequence"].is_undefined_length = True
        item.save_as(tmp_path / str(number), implicit_vr=True, little_endian=True)
    assert np.array_equal(load_image(tmp_path).voxels, ramp())


@pytest.mark.parametrize(
    ("stored", "slope", "dtype"), [(60_000, 1, np.float32), (7, 0.5, np.float32), (7, 2, np.int16)]
)
def test_values_never_wrap_or_round(tmp_path, stored, slope, dtype):
    slices = make_slices(np.full((2, 2, 2), stored, np.uint16), RescaleSlope=slope)
    voxels = load_image(save(slices, tmp_path)).voxels
    assert (voxels.dtype, voxels.max()) == (dtype, stored * slope)


def test_bits_above_those_stored_are_ignored(tmp_path):
    slices = make_slices(ramp().astype(np.uint16) | 0x8000, BitsStored=12, HighBit=11)
    assert np.array_equal(load_image(save(slices, tmp_path)).voxels, ramp())


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("ISO_IR 100", "Müller^Jörg"),
        ("ISO_IR 144", "Иванов^Пётр"),
        ("ISO_IR 192", "王^小東"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞"),
    ],
)
def test_names_keep_their_script_and_stay_out_of_labels(tmp_path, charset, name):
    save(make_slices(SpecificCharacterSet=charset, PatientName=name), tmp_path / "患者 é")
    series = find_series(tmp_path)
    assert series.patient.name == name
    assert name.partition("^")[0] not in series.label


@pytest.mark.parametrize("name", ["CT_small.dcm", "MR_small.dcm"])
def test_scanner_files_match_pydicom(name):
    path = pydicom.data.get_testdata_file(name, download=False)
    expected = pydicom.dcmread(path)
    (series,) = index_paths([path]).series
    rescaled = pydicom.pixels.apply_modality_lut(expected.pixel_array, expected)
    assert np.array_equal(load_image(series.paths[0]).voxels[0], rescaled)
