#!/usr/bin/env bash
# Prints install.yaml: the chart with its default values, for clusters without Helm.
set -euo pipefail

cat <<END
# Generated from charts/mrkube by deploy/render.sh. Do not edit.
# The CRD is apart, in charts/mrkube/crds.
apiVersion: v1
kind: Namespace
metadata:
  name: mrkube-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
END
helm template mrkube "$(dirname "$0")/../charts/mrkube" --namespace mrkube-system --kube-version 1.34.0 |
    sed -e '/^# Source: /d' -e '/managed-by: Helm/d' -e '/^ *$/d'
