"""What all pods with a job's image have in common. The operator and `mrkube cp` both make some."""
