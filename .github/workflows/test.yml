name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Lints
        run: cargo fmt --all --check && cargo clippy --locked --all-targets -- -D warnings
      - name: Install PostgreSQL
        if: runner.os == 'Linux'
        run: .ci/postgres --install-only
      - name: Tests
        run: cargo test --locked --no-fail-fast
      - name: The Python package
        if: runner.os == 'Linux'
        run: .ci/python
