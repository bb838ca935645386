apiVersion: v2
name: mrkube
description: Runs MapReduce jobs, each described by one MapReduceJob resource
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [mapreduce, batch, operator, python]
