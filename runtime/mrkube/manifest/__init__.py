"""Jobs as files. Checking them is `spec`'s work, and takes far longer to import."""

from mrkube.manifest.envelope import Manifest
from mrkube.manifest.functions import name_functions
from mrkube.manifest.loading import Overrides, apply, env_of, load, read_yaml, submission
from mrkube.manifest.yaml import dump

__all__ = [
    "Manifest",
    "Overrides",
    "apply",
    "dump",
    "env_of",
    "load",
    "name_functions",
    "read_yaml",
    "submission",
]
