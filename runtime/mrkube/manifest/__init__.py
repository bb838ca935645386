"""Jobs as files. Checking them is `spec`'s work, and takes far longer to import."""

from mrkube.manifest.env import plain_env
from mrkube.manifest.loading import Manifest, Overrides, env_of, load, submission
from mrkube.manifest.yaml import dump

__all__ = ["Manifest", "Overrides", "dump", "env_of", "load", "plain_env", "submission"]
