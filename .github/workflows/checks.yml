name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
        with:
          python: ${{ matrix.python }}
          extra: test
      - name: Install the programs that check exported DICOM and PDF
        run: sudo apt-get install -y --no-install-recommends dicom3tools plastimatch poppler-utils
      - name: Lint
        run: |
          ruff format --check .
          ruff check .
          lint-imports
      - name: Types
        if: matrix.python == '3.11'
        run: mypy
      - name: Tests
        run: pytest
