name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - run: >-
          uv pip install --torch-backend cpu --constraint constraints.txt
          --editable ".[mcp,documents]" hypothesis pytest pytest-xdist
      - run: >-
          pytest -n auto -m "not (model or server or browser)"
          tests/core tests/embedded tests/ingest tests/cli tests/agent/test_mcp.py
      - name: The main job, with the real model
        run: pytest tests/test_main_job.py -k a_folder_answers

  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.11"
      - name: Install torch without CUDA
        run: |
          uv venv --seed
          uv pip install --torch-backend cpu --constraint constraints.txt torch
      - run: PYTHON=.venv/bin/python .ci/run
