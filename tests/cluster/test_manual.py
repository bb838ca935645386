"""The manual's first job, typed in as it stands. The shared cluster is the one of `make kind`."""

import shutil

from tests.manual.pages import follow


def test_the_first_job(kind, tmp_path):
    (tmp_path / ".kind").symlink_to(kind.folder)
    shutil.rmtree(kind.data / "hits", ignore_errors=True)
    try:
        assert follow(
            "docs/first-job.md", "kind", tmp_path, KUBECONFIG=str(kind.folder / "kubeconfig")
        )
    finally:
        print(kind.kubectl("get", "mrj,pods", "--output=wide"))  # pytest shows it on failure
        kind.delete_jobs("hits")
