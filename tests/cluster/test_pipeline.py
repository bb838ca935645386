"""Pipelines give the same bytes in a cluster as on this machine."""

import json
import shutil

import yaml

from tests.cluster.jobs import parts_in
from tests.cluster.kind import PROJECT, run, until
from tests.corpus import CORPUS, planted_chain
from tests.project import MRKUBE

HOLD = """
import os, time

def held(vertex, offers):
    while mrkube.round() == 3 and "GATE" in os.environ and not os.listdir(os.environ["GATE"]):
        time.sleep(0.05)
    for pair in least(vertex, offers):
        yield pair
        yield "history", mrkube.round(), pair
"""


def test_a_pipeline_shows_its_round_outlives_its_pods_and_gives_the_local_bytes(
    kind, job, tmp_path
):
    example = yaml.safe_load((PROJECT / "examples/components.yaml").read_text())["spec"]
    example["steps"][-1] |= {"reducer": "job:held", "sideOutputs": ["history"], "partitions": 2}
    (job.folder / "edges").write_text("".join(f"{n} {n + 1}\n" for n in range(6)))
    job.spec["input"] = {"paths": [str(job.folder / "edges")]}
    job.spec["files"] = {"job.py": example["files"]["job.py"] + HOLD}
    job.spec["steps"] = example["steps"]
    job.spec["moreOutputs"] = [{"from": "history", "path": f"{job.name}/history"}]
    (tmp_path / "job.json").write_text(json.dumps(job.manifest))
    run(MRKUBE, "run", "job.json", cwd=tmp_path)

    job.spec["input"] = {"paths": [f"{job.name}/edges"]}
    job.spec["env"] = [{"name": "GATE", "value": f"/data/{job.name}/open"}]
    job.apply()
    until("the third round", lambda: job.status().get("step") == "4/6 labels, round 3")
    for pod in job.pods("coordinator")[0], job.pods("worker")[0]:
        kind.kubectl("delete", "pod", pod["metadata"]["name"], "--force", "--grace-period=0")
    job.release()

    assert job.result(seconds=90) == parts_in(tmp_path / job.name / "out")
    history = parts_in(job.folder / "history")
    assert history == parts_in(tmp_path / job.name / "history")
    # Each of seven rounds has set aside the labels of seven vertices.
    assert [len(part.splitlines()) for part in history.values()] == [49]


def result_files(folder):
    files = (path for path in folder.rglob("mr-out-*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_the_corpus_project_goes_by_one_submit(kind, project):
    shutil.copytree(CORPUS, project.folder, ignore=lambda *_: ["out"], dirs_exist_ok=True)
    project.write("articles/chain.txt", planted_chain())
    project.run(job="corpus.yaml").ends()
    shutil.copytree(project.folder / "articles", kind.data / "articles", dirs_exist_ok=True)
    kubeconfig = str(kind.folder / "kubeconfig")
    try:
        project.start(
            "submit", "corpus.yaml", "--wait", "--overwrite", KUBECONFIG=kubeconfig
        ).ends()
    finally:
        kind.delete_jobs("corpus")
    for name, count in ("kept", 4), ("rejected", 1), ("duplicates", 1):
        local = result_files(project.out / name)
        assert len(local) >= count and result_files(kind.data / "out" / name) == local


def test_after_kubectl_apply_code_and_side_data_come_from_the_claim(job, expected):
    (job.folder / "src/apps").mkdir(parents=True)
    (job.folder / "src/apps/mit.py").write_text(job.spec.pop("files")["mit.py"])
    (job.folder / "src/apps/chosen.py").write_text(
        "from apps import mit\nmapper = getattr(mit, open('choice').read())"
    )
    (job.folder / "choice.txt").write_text("wc_map")
    job.spec["include"] = [f"{job.name}/src/apps"]
    job.spec["sideInputs"] = {"choice": f"{job.name}/choice.txt"}
    job.spec["steps"][0]["mapper"] = "apps.chosen:mapper"
    job.apply()
    assert job.result() == expected


def test_a_project_that_is_too_large_for_a_manifest_is_told_what_to_do(kind, project):
    project.write("big/data.txt", "words " * 400_000)
    project.job("def mapper(path, line): pass", include=["big"], claimName="data")
    command = project.start("submit", "test.yaml", KUBECONFIG=str(kind.folder / "kubeconfig"))
    assert "sideInputs" in command.fails(2)
