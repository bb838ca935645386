# A cluster to try mrkube in. It has a kubeconfig of its own, so your contexts stay as they are.
KIND_CLUSTER ?= mrkube
KIND_KUBECTL := kubectl --kubeconfig .kind/kubeconfig

.PHONY: kind kind-delete

kind:  ## Count words in a kind cluster, which is made first if need be
	deploy/kind-up.sh $(KIND_CLUSTER) .kind
	$(KIND_KUBECTL) delete --filename examples/wordcount.yaml --ignore-not-found
	rm -rf .kind/data/docs .kind/data/out/wordcount
	cp -R docs .kind/data/docs
	$(KIND_KUBECTL) apply --filename examples/wordcount.yaml
	$(KIND_KUBECTL) wait --filename examples/wordcount.yaml --for condition=Complete --timeout 2m \
		|| { $(KIND_KUBECTL) describe --filename examples/wordcount.yaml; exit 1; }
	$(KIND_KUBECTL) get mapreducejobs
	@sort -k2,2nr .kind/data/out/wordcount/mr-out-* | sed 5q
	@echo 'To use the cluster: export KUBECONFIG="$(CURDIR)/.kind/kubeconfig"'

kind-delete:  ## Delete that cluster and its data
	kind delete cluster --name $(KIND_CLUSTER) --kubeconfig .kind/kubeconfig
	rm -rf .kind/data .kind/kubeconfig
