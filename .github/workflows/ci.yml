name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: |
            8
            17
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/kfake/go.mod
          cache-dependency-path: tools/kfake/go.sum
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kafka-topic-admin
          key: servers-${{ hashFiles('tools/cluster/toolchain.mjs') }}
      - run: sudo apt-get update && sudo DEBIAN_FRONTEND=noninteractive apt-get install -y krb5-kdc krb5-admin-server krb5-user libjemalloc2 zsh fish
      - run: JAVA8_HOME="$JAVA_HOME_8_X64" bash .ci/run

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, native: true }
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, native: true }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin, native: true }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, native: true }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      SMOKE: "require('node:assert').equal(require('.').partitionFor('abc', 12), 3)"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup target add ${{ matrix.target }}
      - if: runner.os == 'Linux'
        run: python3 -m venv ~/zig && ~/zig/bin/pip install 'ziglang<0.15' cargo-zigbuild && echo ~/zig/bin >> "$GITHUB_PATH"
      - run: node tools/build.mjs --target ${{ matrix.target }}
      # The runner has VCRUNTIME140.dll, so the next step would pass with a binary that needs it.
      - if: runner.os == 'Windows'
        run: node tools/check-dlls.mjs dist/kafka-topic-admin.win32-x64-msvc.node
      - if: matrix.native
        run: node -e "$SMOKE"
      - if: endsWith(matrix.target, 'musl')
        run: docker run --rm --volume "$PWD:/package" --workdir /package node:22-alpine node -e "$SMOKE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.node
          if-no-files-found: error

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: test "v$(node -p "require('./package.json').version")" = "$GITHUB_REF_NAME"
      # Provenance needs the manifests to name the repository that they were built from.
      - run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: node tools/build.mjs --js && node tools/release.mjs
      # Trusted publishing can only be set up for a package that exists, so a first release logs in with the secret.
      - run: node tools/publish.mjs npm
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          NPM_CONFIG_PROVENANCE: "true"
