name: Bundles

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  bundle:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux bundle runs on systems as new as the one that built it, or newer.
          - os: ubuntu-24.04
            program: caselight/caselight
          - os: windows-2025
            program: caselight/caselight.exe
          - os: macos-15
            program: Caselight.app/Contents/MacOS/caselight
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
        with:
          python: "3.11"
          extra: bundle
      - name: Build
        run: python installer/bundle.py --package
      - name: Run the demo from the bundle, outside the checkout
        run: python installer/try_out.py "dist/${{ matrix.program }}"
      - uses: actions/upload-artifact@v4
        with:
          name: caselight-${{ matrix.os }}
          path: dist/caselight-*
          if-no-files-found: error
          compression-level: 0

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
        with:
          python: "3.11"
          extra: test
      - name: Build
        run: pip wheel --no-deps --wheel-dir dist .
      - name: Run the demo from the wheel, outside the checkout
        run: |
          pip install --no-deps --force-reinstall dist/*.whl
          python installer/try_out.py "$(command -v caselight)"
      - uses: actions/upload-artifact@v4
        with:
          name: caselight-wheel
          path: dist/*.whl
          if-no-files-found: error
