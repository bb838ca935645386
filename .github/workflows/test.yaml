name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: azure/setup-helm@v4
        with: {version: v4.2.0}
      - run: make lint
      - run: helm lint --strict charts/mrkube
      - name: Check that the generated files are current
        run: |
          make generate
          git diff --exit-code

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: azure/setup-helm@v4
        with: {version: v4.2.0}
      - uses: helm/kind-action@v1.14.0
        with: {install_only: true, version: v0.31.0, kubectl_version: v1.34.3}
      - name: Take the S3 server out of its image
        run: |
          container=$(docker create chrislusf/seaweedfs:4.18)
          sudo docker cp "$container:/usr/bin/weed" /usr/local/bin/weed
      - name: Install MinIO and Azurite
        run: |
          conda create -q -y -p "$PWD/build/minio" --override-channels -c conda-forge minio-server=2025.01.20.14.49.07
          npm install --prefix build/azurite azurite@3.35.0
          printf '%s\n' "$PWD/build/minio/bin" "$PWD/build/azurite/node_modules/.bin" >>"$GITHUB_PATH"
      - run: make test
        env: {MRKUBE_REQUIRE_BROWSER: "1", MRKUBE_REQUIRE_CLUSTER: "1", MRKUBE_REQUIRE_STORES: "1"}
      - run: make test-oldest

  macos:
    runs-on: macos-15
    continue-on-error: true  # macOS is not yet a tested system, so it holds up no release
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - name: Run the tests that need no cluster, within a Mac's default limit on open files
        run: |
          ulimit -S -n 256
          make test

  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        python: ["3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test-install
