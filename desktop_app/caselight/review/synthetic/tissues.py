"""How each tissue looks on CT and takes up each tracer. The values are typical, not measured."""

from typing import NamedTuple


class Tissue(NamedTuple):
    hu: float
    mottle_hu: float
    fdg_suv: float
    psma_suv: float


TISSUES = {
    "air": Tissue(-1000, 0, 0, 0),
    "skin": Tissue(15, 5, 0.9, 0.6),
    "fat": Tissue(-104, 7, 0.28, 0.18),
    "visceral fat": Tissue(-96, 10, 0.5, 0.35),
    "muscle": Tissue(50, 9, 0.7, 0.42),
    "blood": Tissue(125, 3, 1.9, 1.6),
    "cortex": Tissue(720, 90, 0.9, 0.4),
    "dense cortex": Tissue(1100, 40, 0.4, 0.3),
    "marrow": Tissue(150, 30, 1.9, 0.7),
    "spongy bone": Tissue(205, 42, 0.8, 0.4),
    "yellow marrow": Tissue(20, 25, 0.6, 0.3),
    "cartilage": Tissue(78, 6, 0.6, 0.4),
    "spinal fluid": Tissue(18, 5, 0.7, 0.3),
    "gas": Tissue(-950, 0, 0.1, 0.1),
    "chyme": Tissue(30, 14, 1.2, 2.0),
    "bowel wall": Tissue(78, 10, 1.9, 2.6),
    "active bowel wall": Tissue(84, 10, 3.6, 12),
    "stool": Tissue(-25, 62, 1.1, 0.7),
    "colon wall": Tissue(52, 7, 1.8, 1.1),
    "liver": Tissue(96, 3, 2.4, 5.2),
    "liver reference": Tissue(96, 3, 2.4, 5.2),
    "liver vein": Tissue(140, 3, 2.1, 3.5),
    "bile": Tissue(12, 2, 0.6, 3.0),
    "spleen": Tissue(104, 4, 2.0, 7.0),
    "gland": Tissue(58, 12, 1.5, 1.6),
    "kidney": Tissue(150, 14, 3.2, 22),
    "renal pelvis": Tissue(14, 3, 14, 22),
    "ureter": Tissue(30, 3, 13, 14),
    "urine": Tissue(8, 1, 17, 12),
    "bladder wall": Tissue(44, 4, 3.0, 2.5),
    "prostate": Tissue(50, 7, 1.8, 2.4),
    # A lesion's uptake belongs to the scan, which scales these.
    "tumour": Tissue(74, 7, 0.7, 0.7),
    "tumour core": Tissue(82, 7, 1, 1),
    "node": Tissue(66, 4, 1, 1),
}

LABELS = {name: label for label, name in enumerate(TISSUES)}
