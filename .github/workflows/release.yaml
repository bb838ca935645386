# A tag vVERSION becomes a release with the wheels, the sdist, the images and the chart.
# With the variable IMAGE_REPOSITORY (as HOST/PATH), and the secrets REGISTRY_USER and
# REGISTRY_PASSWORD, the image is also pushed there, and the chart names it.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  IMAGE_REPOSITORY: ${{ vars.IMAGE_REPOSITORY || 'mrkube' }}

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  sdist-and-chart:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: azure/setup-helm@v4
        with: {version: v4.2.0}
      - run: pipx run build --sdist
      - name: Package the chart
        run: |
          sed -i "s|^  repository: mrkube$|  repository: $IMAGE_REPOSITORY|" charts/mrkube/values.yaml
          helm package charts/mrkube --destination dist
      - name: Check that the tag is the version of both
        run: |
          version=${GITHUB_REF_NAME#v}
          ls "dist/mrkube-$version.tar.gz" "dist/mrkube-$version.tgz"
          grep -xF "appVersion: $version" charts/mrkube/Chart.yaml
      - uses: actions/upload-artifact@v4
        with: {name: sdist-and-chart, path: dist, if-no-files-found: error}

  wheels:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: pypa/cibuildwheel@v3.3.1
        with: {output-dir: dist}
        env:
          CIBW_BUILD: cp311-* cp312-* cp313-* cp314-*
          CIBW_SKIP: "*-musllinux_*"
          CIBW_TEST_COMMAND: mrkube run {project}/examples/wordcount.yaml {project}/README.md -o out --overwrite
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  images:
    needs: [test, sdist-and-chart, wheels]
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, arch: amd64}
          - {os: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - name: Build it
        run: |
          version=${GITHUB_REF_NAME#v}
          docker build --file deploy/Dockerfile --tag "$IMAGE_REPOSITORY:$version" .
          docker run --rm "$IMAGE_REPOSITORY:$version" --version
          mkdir dist
          docker save --output "dist/mrkube-image-$version-$ARCH.tar" "$IMAGE_REPOSITORY:$version"
          gzip dist/*.tar
      - name: Push it
        if: vars.IMAGE_REPOSITORY != ''
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          image=$IMAGE_REPOSITORY:${GITHUB_REF_NAME#v}
          docker login "${IMAGE_REPOSITORY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker tag "$image" "$image-$ARCH"
          docker push "$image-$ARCH"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: dist
          if-no-files-found: error

  release:
    needs: images
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - name: Give both images one tag
        if: vars.IMAGE_REPOSITORY != ''
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          image=$IMAGE_REPOSITORY:${GITHUB_REF_NAME#v}
          docker login "${IMAGE_REPOSITORY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - uses: actions/download-artifact@v5
        with: {path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
