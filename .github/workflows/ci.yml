name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: The whole check
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: .tools/huggingface
          key: models-${{ hashFiles('vault_sync/models/spec.py') }}
      - run: .ci/run
        shell: bash -el {0}

  platforms:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.14", tests: true }
          - { os: macos-latest, python: "3.13", tests: true }
          - { os: windows-latest, python: "3.13", tests: true }
          # These lack a package that some tests need, or are slow, so they only install and search.
          - { os: ubuntu-latest, python: "3.15", tests: false }
          - { os: macos-15-intel, python: "3.13", tests: false }
          - { os: windows-11-arm, python: "3.13", tests: false }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          allow-prereleases: true
      - name: Install, make a vault and search it
        run: |
          python -m pip install .
          cd "$RUNNER_TEMP"
          vault-sync init notes
          vault-sync search "How do I keep a note private?" | grep -i "private"
          vault-sync doctor
          vault-sync service stop
      - if: matrix.tests
        run: python scripts/bootstrap.py test
