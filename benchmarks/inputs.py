"""Synthetic patients, slides and tables of any size, for the benchmarks of whole jobs."""

import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

VISITS = {"pre": 0, "post": -1}


def write_patient(folder, ct_shape, patient_id="ID-000"):
    """The demo's anal cancer before and after treatment, resampled, with an RTSTRUCT for each."""
    from caselight.cases.file import read_case
    from caselight.contours.exchange import write_rtstruct
    from caselight.imaging.loading import find_series, load_series, slice_headers
    from caselight.review.demo import demo_case
    from tests.imaging.scanner import PLAIN_FACTOR, make_pet, make_slices, save

    demo = read_case(demo_case("anal"))
    pet_shape = (ct_shape[0], *(side * 2 // 5 for side in ct_shape[1:]))
    for visit, place in VISITS.items():
        point = demo.timeline[place]
        day = f"{point.acquired:%Y%m%d}"
        tags = {
            "PatientID": patient_id,
            "SeriesDate": day,
            "AcquisitionDate": day,
            "StudyInstanceUID": f"1.2.3.{day}",
            "FrameOfReferenceUID": demo.anatomy(point).grid.frame_of_reference,
        }
        hu, where = _resampled(load_series(demo.anatomy(point)), ct_shape)
        save(make_slices(hu.round().astype(np.int16), **where, **tags), folder / visit / "CT")
        suv, where = _resampled(load_series(demo.pet(point)), pet_shape)
        counts = (suv / PLAIN_FACTOR / 4).round().astype(np.int16)
        save(make_pet(counts, RescaleSlope=4, **where, **tags), folder / visit / "PET")
        ct = find_series(folder / visit / "CT")
        structures = demo.structures_at(point)
        write_rtstruct(folder / visit / "rs.dcm", structures, ct.grid, slice_headers(ct))
    return folder


def _resampled(volume, shape):
    from scipy.ndimage import zoom

    old = np.array(volume.grid.shape)
    steps = (old - 1) / (np.array(shape) - 1)
    geometry = {
        "positions": volume.grid.to_patient([(z * steps[0], 0, 0) for z in range(shape[0])]),
        "PixelSpacing": [f"{mm:.6f}" for mm in (volume.grid.spacing_mm * steps)[1:]],
    }
    return zoom(volume.voxels, shape / old, np.float32, order=1), geometry


def write_slide(path, cores):
    """The demo's first biopsy core, of about 160 tiles, that many times."""
    import tifffile

    from caselight.cases.file import read_case
    from caselight.review.demo import demo_case
    from tests.pathology import made_slides

    file = read_case(demo_case("prostate")).slides[0].file
    pixels = np.tile(tifffile.imread(file.path), (cores, 1, 1))
    options = {"tile": (256, 256), "compression": "jpeg"}
    return made_slides.write_slide(path, pixels, file.mpp, (4, 16), **options)


def write_cohort(path, patients):
    import pandas as pd

    random = np.random.default_rng(0)
    psa, risk = 2 ** random.normal(3, 1, patients), random.uniform(0.02, 0.6, patients)
    years = random.exponential(20 / psa**0.7, patients).round(3) + 0.001
    columns = {
        "patient_id": [f"P{number}" for number in range(patients)],
        "relapse": (years < 8).astype(int),
        "years": years.clip(0, 8),
        "age": random.integers(50, 80, patients),
        "psa": psa.round(1),
        "nomogram": risk.round(4),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def write_psa_history(path, values):
    """A fall after radiotherapy on 1 January 2018, and then a slow rise over six years."""
    years = np.linspace(0, 6, values)
    psa = np.exp(np.maximum(2.5 - 2.4 * years, -0.7 + 0.25 * years) + 0.1 * np.sin(9 * years))
    days = (date(2018, 1, 1) + timedelta(round(365.25 * year)) for year in years)
    lines = (f"{day},{value:.2f}\n" for day, value in zip(days, psa, strict=True))
    path.write_text("date,psa\n" + "".join(lines))
    return path
