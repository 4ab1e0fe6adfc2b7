"""Each feature through the window, the command line and Python, on a small and a large input.

Every figure is a first call in a new process with empty caches, after Numba has compiled once.
A command and a Python call start from the files and include their imports; "again" is the same
call repeated. The window's steps follow one another as a user's would, each until the window is at
rest, with its longest pause. SIZES=small runs one size.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import inputs
from apart import apart, run_script
from window_steps import in_the_window


@dataclass(frozen=True)
class Size:
    ct_shape: tuple[int, int, int]
    cores: int
    patients: int
    psa_values: int


SIZES = {"small": Size((75, 160, 160), 1, 200, 8), "large": Size((300, 512, 512), 12, 50_000, 120)}
PRE, POST, MASK = "patient/pre", "patient/post", "patient/pre/rs.dcm"
NOMOGRAM = {"age": 67, "psa": 12, "biopsy_grade_group": 3, "clinical_stage": "T2b"}
LOAD_PET = f"load_image('{PRE}/PET')"
LOAD_TUMOUR = f"load_structures('{MASK}', '{PRE}/PET')[0]"
# A command, and the same in Python. OUT is a new path.
FEATURES = {
    "Open a patient": (
        "case patient --out OUT.caselight --no-register",
        "build_case('patient', register=False)",
    ),
    "Measure": (
        f"measure {PRE}/PET --mask {MASK} --structure GTVp",
        f"measure({LOAD_TUMOUR}, {LOAD_PET})",
    ),
    "Register": (
        f"register {PRE}/CT {POST}/CT --out OUT",
        f"register(load_image('{PRE}/CT'), load_image('{POST}/CT'))",
    ),
    "Radiomics": (
        f"radiomics {PRE}/PET --mask {MASK} --structure GTVp",
        f"feature_table({LOAD_PET}, {LOAD_TUMOUR}, 'pet')",
    ),
    "Score a case": ("score patient.caselight", "score_case(open_case('patient.caselight'))"),
    "Export": (
        f"convert {PRE}/CT --mask {MASK} --out OUT.dcm --format rtstruct",
        f"save_image({LOAD_PET}, 'OUT.nii.gz')",
    ),
    "Report": (
        "report patient.caselight --out OUT.pdf",
        "write_report(open_case('patient.caselight'), 'OUT.pdf')",
    ),
    "Attention": (
        "attention slide.tif --out OUT",
        "attend(build_case('slide.tif', clinical={'diagnosis': 'prostate'}))",
    ),
    "Nomogram": (
        "score --model mskcc-nodes " + " ".join(f"--set {k}={v}" for k, v in NOMOGRAM.items()),
        f"score('mskcc-nodes', **{NOMOGRAM})",
    ),
    "PSA trajectory": (
        "score --model psa-trajectory --psa-history psa.csv --set treatment=radiotherapy",
        "score('psa-trajectory', psa_history='psa.csv', treatment='radiotherapy')",
    ),
    "Regression": (
        "regress cohort.csv --method cox --outcome relapse --time years --covariates age,psa",
        "regress('cohort.csv', 'cox', 'relapse', ['age', 'psa'], time='years')",
    ),
    "Validation": (
        "validate cohort.csv --score nomogram --outcome relapse --time years --horizon 5",
        "validate('cohort.csv', 'nomogram', 'relapse', time='years', horizon=5)",
    ),
    "Fit a model": (
        "fit cox cohort.csv --outcome relapse --time years --covariates age,psa --out OUT",
        "",
    ),
}


def write_inputs(folder, size):
    import caselight

    patient = inputs.write_patient(folder / "patient", size.ct_shape)
    clinical, names = {"diagnosis": "anal"}, ["Pre", "Post"]
    case = caselight.build_case(patient, clinical=clinical, names=names)
    caselight.save_case(case, folder / "patient.caselight")
    inputs.write_slide(folder / "slide.tif", size.cores)
    inputs.write_cohort(folder / "cohort.csv", size.patients)
    inputs.write_psa_history(folder / "psa.csv", size.psa_values)


def on_the_command_line(folder, command):
    with tempfile.TemporaryDirectory() as home:
        words = [word.replace("OUT", f"{home}/out") for word in command.split()]
        began = time.perf_counter()
        ran = subprocess.run(
            [sys.executable, "-m", "caselight", *words],
            cwd=folder,
            env=os.environ | {"CASELIGHT_HOME": home},
            capture_output=True,
            text=True,
        )
        return sys.exit(ran.stderr) if ran.returncode else time.perf_counter() - began


def in_python(folder, call):
    class Names(dict):
        def __missing__(self, name):
            import caselight

            return getattr(caselight, name)

    os.chdir(folder)
    seconds = []
    for out in ("first", "again"):
        began = time.perf_counter()
        eval(call.replace("OUT", f"{os.environ['CASELIGHT_HOME']}/{out}"), {}, Names())
        seconds.append(time.perf_counter() - began)
    return seconds


def main():
    for name in os.environ.get("SIZES", " ".join(SIZES)).split():
        folder = Path(os.environ["CASELIGHT_HOME"], name)
        write_inputs(folder, size := SIZES[name])
        window = apart(in_the_window, folder)
        print(f"\n{name.capitalize()}: {size}\n")
        print("| Feature | Window; longest pause | Command | Python; again |\n|---|---|---|---|")
        for feature, (command, call) in FEATURES.items():
            seen = "{:.2f} s; {:.2f} s".format(*window[feature])
            typed = f"{on_the_command_line(folder, command):.2f} s"
            called = "{:.2f} s; {:.2f} s".format(*apart(in_python, folder, call)) if call else "–"
            print(f"| {feature} | {seen} | {typed} | {called} |", flush=True)


if __name__ == "__main__":
    run_script(main)
