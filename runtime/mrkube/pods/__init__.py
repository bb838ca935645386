"""What all pods with a job's image have in common: the operator's, and those of `mrkube cp`."""
