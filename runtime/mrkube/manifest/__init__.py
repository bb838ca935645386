"""Jobs as files. Checking them is `spec`'s work, and takes far longer to import."""

from mrkube.manifest.loading import Manifest, Overrides, load, to_json

__all__ = ["Manifest", "Overrides", "load", "to_json"]
