# On a version's tag: build the five wheels, run the demo from each on its own system, and attach
# them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        target: [linux-x86_64, linux-aarch64, windows-x86_64, macos-arm64, macos-x86_64]
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv run python wheels/build.py ${{ matrix.target }} -o dist
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.target }}", path: dist }

  demo:
    needs: build
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x86_64, system: ubuntu-latest }
          - { target: linux-aarch64, system: ubuntu-24.04-arm }
          - { target: windows-x86_64, system: windows-latest }
          - { target: macos-arm64, system: macos-latest }
          - { target: macos-x86_64, system: macos-15-intel }
    steps:
      - uses: actions/download-artifact@v4
        with: { name: "${{ matrix.target }}" }
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: pip install ./*.whl && limen demo
        shell: bash
        env: { CMDSTAN: nowhere } # so that any attempt to compile fails

  release:
    if: github.ref_type == 'tag'
    needs: demo
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" ./*.whl --draft --repo "$GITHUB_REPOSITORY"
        env: { GH_TOKEN: "${{ github.token }}" }
