# Tests every change, and publishes each tag v* to the repository's registry.
# Set the repository variable USHER_GIT_URL to where usher's source is.
name: ci

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  rule:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add wasm32-unknown-unknown
      - uses: actions/cache@v4
        id: usher
        with:
          path: ~/.cargo/bin/usher
          key: usher-{{version}}-${{ runner.os }}-${{ runner.arch }}
      - if: steps.usher.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$USHER_GIT_URL" --version {{version}} usher
        env:
          USHER_GIT_URL: ${{ vars.USHER_GIT_URL }}
      - run: cargo fmt --check
      - run: cargo test --locked
      - run: usher test
      - if: github.ref_type == 'tag'
        run: |
          echo "$TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          usher push "registry://ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
        env:
          TOKEN: ${{ github.token }}
