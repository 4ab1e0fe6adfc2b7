"""The demo's patients, generated as real DICOM and real slide files."""
