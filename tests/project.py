"""A user's folder, with a job in it and the real `mrkube` command to run it."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import psutil

APPS = Path(__file__).parent / "apps"
MRKUBE = str(Path(sys.executable).with_name("mrkube"))
PROBE = (APPS / "probe.py").read_text()
ONE_SLOT_EACH = "--memory", "256Mi"  # however many CPUs the workers have


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s: {condition}"
        time.sleep(0.02)
    return result


def socket_of(worker):
    """Where a local run's worker listens for its peers."""
    return next(Path(each.laddr) for each in worker.net_connections("unix") if each.laddr)


class Command:
    def __init__(self, project, arguments, env):
        command = [*project.wrapper, MRKUBE, *map(str, arguments)]
        self.log = project.folder / f"log-{len(project.commands)}"
        with self.log.open("w") as log, self.log.with_suffix(".out").open("w") as out:
            self.process = subprocess.Popen(
                command, cwd=project.folder, env=env, stdout=out, stderr=log
            )

    @property
    def stderr(self):
        return self.log.read_text()

    @property
    def stdout(self):
        return self.log.with_suffix(".out").read_text()

    @property
    def live_page(self):
        return wait_for(lambda: re.search("status page: (.+)\n", self.stderr))[1]

    def ends(self, status=0):
        assert self.process.wait() == status, self.stderr
        return self

    def fails(self, status):
        """Returns the error, having checked that there is just one, and nothing of our insides."""
        self.ends(status)
        _, error = f"\n{self.stderr}".split("\nerror: ")
        assert "runtime/mrkube" not in self.stderr and ".pxi" not in self.stderr
        return error


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self.probes = folder / "probes"
        self.scratch = folder / "scratch"
        self.probes.mkdir()
        self.scratch.mkdir()
        self.commands = []
        self.wrapper = []  # a command that runs `mrkube` for us, as in a sandbox

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        for command in self.commands:
            command.process.kill()
            command.process.wait()
        try:
            if not error:
                wait_for(lambda: not self.processes() and not any(self.scratch.iterdir()), 20)
        finally:
            for process in self.processes():
                with suppress(psutil.Error):
                    process.kill()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def inputs(self, *contents):
        for number, content in enumerate(contents):
            self.write(f"in/{number}.txt", content)

    def job(self, code="", *steps, name="test", input=None, output=None, **spec):
        """Without steps, there is one, with the code's `mapper` and `reducer`."""
        step = {role: f"job:{role}" for role in ("mapper", "reducer") if f"def {role}(" in code}
        spec = {
            "input": {"paths": ["in"], **(input or {})},
            "files": {"job.py": dedent(code), "probe.py": PROBE},
            "steps": list(steps) or [step],
            "output": {"path": "out", **(output or {})},
            **spec,
        }
        manifest = {"apiVersion": "mrkube.io/v1alpha1", "kind": "MapReduceJob"}
        manifest |= {"metadata": {"name": name}, "spec": spec}
        return self.write(f"{name}.yaml", json.dumps(manifest, ensure_ascii=False))

    def start(self, *arguments, **env):
        env = {
            **os.environ,
            "TMPDIR": str(self.scratch),
            "PROBES": str(self.probes),
            "MRKUBE_CREDENTIALS": str(self.folder / "credentials"),
            **env,
        }
        self.commands.append(Command(self, arguments, env))
        return self.commands[-1]

    def python(self, code, *arguments):
        return self.script("-c", code, *arguments)

    def script(self, *arguments):
        env = {**os.environ, "TMPDIR": str(self.scratch), "PYTHONHASHSEED": "0"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=env)

    def run(self, *options, job="test.yaml", **env):
        return self.start("run", job, *options, **env)

    def processes(self, role=""):
        """All that this project's commands have started, whoever their parents are by now."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("PROBES") == str(self.probes) and (
                    not role or f"mrkube.{role}" in process.cmdline()
                ):
                    found.append(process)
        return found

    def separate_workers(self):
        """A local run's workers must then fetch from each other, as if on different machines."""
        for worker in self.processes("worker"):
            # A worker that is starting, or has just been killed, has no socket.
            with suppress(psutil.Error, StopIteration):
                for link in socket_of(worker).parent.glob("blobs-*"):
                    link.unlink(missing_ok=True)

    def parts(self, out="out"):
        root = self.folder / out
        return {str(part.relative_to(root)): part.read_bytes() for part in root.rglob("mr-out-*")}

    def lines(self, out="out"):
        parts = sorted(self.parts(out).items())
        return [line for _, part in parts for line in part.decode().split("\n")[:-1]]

    def report(self, out="out"):
        return json.loads((self.folder / out / "_SUCCESS").read_text())

    def notes(self, name):
        """What tasks have passed to `probe.note`, as (text, slot's pid, worker's pid)."""
        path = self.probes / name
        lines = path.read_text().splitlines() if path.exists() else []
        return [tuple(json.loads(line)) for line in lines]

    def noted(self, name):
        return sorted(text for text, *_ in self.notes(name))

    def allow(self, name):
        (self.probes / name).touch()
