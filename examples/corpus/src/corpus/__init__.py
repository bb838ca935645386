"""The functions that `corpus.yaml` names. Read them in the order of its steps."""
