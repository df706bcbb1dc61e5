name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install musl, for a program that runs on any Linux
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build the program
        run: |
          cargo build --locked --release --target "$TARGET" --bin unstall
          "target/$TARGET/release/unstall" --version
          mkdir dist
          tar -czf "dist/unstall-$TARGET.tar.gz" -C "target/$TARGET/release" unstall
      # The action runs maturin without our build backend, which would build the program a second time.
      - name: Put the program where maturin packs it into the wheel
        run: |
          mkdir -p unstall._native.data/scripts
          cp "target/$TARGET/release/unstall" unstall._native.data/scripts
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          rust-toolchain: "1.95"
          # Starting a command in another directory needs glibc 2.29.
          manylinux: "2_34"
      - name: Try the wheel
        run: pip install dist/*.whl && cd dist && python -m unstall --version && unstall --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Attach the files to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd dist && sha256sum -- unstall* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --title "$GITHUB_REF_NAME" --notes 'See CHANGELOG.md.' dist/*
