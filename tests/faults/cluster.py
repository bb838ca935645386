"""`mrkube coordinator` and `mrkube worker` by hand."""

import re

from tests.project import wait_for


class Cluster:
    def __init__(self, project):
        self.project = project
        self.address = "127.0.0.1:0"
        self.start_coordinator()

    def start_coordinator(self):
        self.coordinator = self.project.start(
            "coordinator", "--listen", self.address, "--state", "q"
        )
        self.address = wait_for(lambda: re.search("listening on (.+)", self.coordinator.stderr))[1]

    def add_worker(self, *options, **env):
        worker = self.call("worker", "--cpus", 1, *options, **env)
        wait_for(lambda: "registered" in worker.stderr)
        return worker

    def call(self, command, *arguments, **env):
        return self.project.start(command, *arguments, "--coordinator", self.address, **env)

    def submit(self, job="test.yaml", *arguments):
        return self.call("submit", job, *arguments).ends().stdout.strip()
