name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  CHECKPOINT_DISABLE: "1"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, command: .ci/run }
          - { system: macos-15, command: make test }
          - { system: windows-2022, command: scripts/test-windows }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-go@v6
        with: { go-version-file: fixtures/go.mod, cache-dependency-path: fixtures/go.sum }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: opentofu/setup-opentofu@v1
        with: { tofu_version: 1.11.5, tofu_wrapper: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: ${{ matrix.command }}

  archives:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the version, which is how the action finds a release
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" <(head Cargo.toml)
      - run: sudo apt-get update && sudo apt-get install --yes crossbuild-essential-arm64 gcc-mingw-w64-x86-64-posix
      - run: make release
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: |
            target/dist/*.tar.gz*
            target/dist/*.zip*

  # All but one of the archives are built on another system than their own.
  try-archives:
    needs: archives
    strategy:
      matrix:
        include:
          - { system: ubuntu-24.04, archive: x86_64-linux }
          - { system: ubuntu-24.04-arm, archive: aarch64-linux }
          - { system: macos-15, archive: aarch64-macos }
          - { system: macos-15-intel, archive: x86_64-macos }
          - { system: windows-2022, archive: x86_64-windows }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-go@v6
        with: { go-version-file: fixtures/go.mod, cache: false }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: actions/download-artifact@v5
        with: { name: archives }
      - name: Run the demo
        env:
          ARCHIVE: ${{ matrix.archive }}
        run: |
          name=tfbrace-${GITHUB_REF_NAME#v}-$ARCHIVE
          if [ -f "$name.zip" ]; then unzip -q "$name.zip"; else tar -xzf "$name.tar.gz"; fi
          scripts/demo "$name/tfbrace"

  release:
    needs: [test, try-archives]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: archives }
      - run: sha256sum --check ./*.sha256
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." ./*
