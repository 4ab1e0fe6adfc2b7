name: Set up Caselight
description: Installs the checkout with its pinned libraries, and on Linux what the window needs.

inputs:
  python:
    description: The version of Python.
    required: true
  extra:
    description: The optional dependencies to install, test or bundle.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
        cache: pip
        cache-dependency-path: installer/constraints.txt
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update
        sudo apt-get install -y --no-install-recommends xvfb xauth xdotool \
          libgl1 libegl1 libglx-mesa0 libgl1-mesa-dri libdbus-1-3 libfontconfig1 \
          libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 \
          libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0
        # PyPI's torch for Linux brings several GB of CUDA libraries.
        pip install --no-deps --constraint installer/constraints.txt torch \
          --index-url https://download.pytorch.org/whl/cpu
    - shell: bash
      env:
        EXTRA: ${{ inputs.extra }}
      run: pip install --constraint installer/constraints.txt --editable ".[$EXTRA]"
