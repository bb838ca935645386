#!/usr/bin/env bash
# Usage: kind-up.sh NAME FOLDER
#
# Makes the kind cluster NAME if it is missing, and installs this checkout's mrkube in it.
# FOLDER gets the cluster's kubeconfig, and data/, which is the claim "data".
set -euo pipefail

cluster=${1:?the name of the cluster} folder=${2:?a folder for its state}
project=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$folder/data"
cd "$folder"
export KUBECONFIG=$PWD/kubeconfig

# The cluster starts while the image is built. If the build fails, it still starts in full.
if kind get clusters 2>/dev/null | grep -xF "$cluster" >/dev/null; then
    kind export kubeconfig --name "$cluster"
else
    kind create cluster --name "$cluster" --config "$project/deploy/kind.yaml"
fi &
starting=$!
trap wait EXIT

docker build --file "$project/deploy/Dockerfile" --tag mrkube:dev "$project"
# A tag of its own for each build makes Helm restart the operator exactly when the code changed.
tag=$(docker image inspect --format '{{slice .Id 7 19}}' mrkube:dev)
docker tag mrkube:dev "mrkube:$tag"

wait "$starting"
kind load docker-image --name "$cluster" "mrkube:$tag"
docker rmi "mrkube:$tag" >/dev/null

kubectl apply --filename "$project/deploy/kind-volume.yaml"
kubectl create namespace mrkube-system --dry-run=client --output yaml | kubectl apply --filename -
kubectl label --overwrite namespace default mrkube-system \
    pod-security.kubernetes.io/enforce=restricted

# Jobs run as the owner of data/, who can then delete what they write. But no pod runs as root.
user=$(id -u) group=$(id -g)
if [ "$user" = 0 ]; then
    user=65532 group=65532
    chown "$user:$group" data
fi

helm upgrade --install mrkube "$project/charts/mrkube" --namespace mrkube-system \
    --wait --timeout 2m \
    --values "$project/deploy/kind-values.yaml" \
    --set image.repository=mrkube --set-string "image.tag=$tag" \
    --set "jobs.securityContext.runAsUser=$user,jobs.securityContext.runAsGroup=$group"
# Helm installs a CRD but never upgrades one.
kubectl apply --server-side --force-conflicts --filename "$project/charts/mrkube/crds"
kubectl rollout status --namespace kube-system deployment/coredns --timeout 2m
