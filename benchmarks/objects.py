"""Small files in an object store that is some way off: `python -m benchmarks.objects`.

It needs SeaweedFS's `weed` on PATH. A relay on loopback delays each request.
"""

import argparse
import shutil
import socket
import socketserver
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import DATA, ROOT, expect_same, fingerprint, measure, medians, write_job
from tests.storage.s3 import BUCKET, Server

DELAY_SECONDS = 0.02
MEGABYTES = 20
OBJECTS = 16, 10_000


class Delaying(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.store_port)) as store:
            threading.Thread(target=relay, args=(store, self.request, 0), daemon=True).start()
            relay(self.request, store, DELAY_SECONDS)


def relay(source, target, delay):
    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with suppress(OSError):
        while data := source.recv(1 << 20):
            time.sleep(delay)
            target.sendall(data)


def upload(server):
    files = sorted(inputs.ensure(DATA, inputs.prose, MEGABYTES).iterdir())
    lines = [line for file in files for line in file.read_bytes().splitlines(True)]
    for count in OBJECTS:
        for number in range(count):
            server.store.put(f"in-{count}/{number}", b"".join(lines[number::count]))


def compare(env, rounds):
    code, output = (ROOT / "benchmarks/workloads.py").read_text(), DATA / "out"
    steps = [{"mapper": "job:wordcount_map", "reducer": "sum"}]
    costs, results = defaultdict(list), {}
    for count in OBJECTS * rounds:
        shutil.rmtree(output, ignore_errors=True)
        command = write_job("objects", code, steps, f"s3://{BUCKET}/in-{count}", output)
        costs[count].append(measure(command, **env))
        results[count] = fingerprint(output)
    expect_same("the word count", results)
    return {count: medians(runs) for count, runs in costs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    socketserver.ThreadingTCPServer.request_queue_size = 128
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Delaying) as slow,
    ):
        server = Server(Path(folder))
        slow.store_port, slow.daemon_threads = server.ports["s3.port"], True
        threading.Thread(target=slow.serve_forever, daemon=True).start()
        try:
            server.start()
            upload(server)
            endpoint = f"http://127.0.0.1:{slow.server_address[1]}"
            costs = compare({**server.env, "AWS_ENDPOINT_URL": endpoint}, rounds)
        finally:
            server.stop()
    print("| Objects | Wall s |\n|--:|--:|")
    for count, cost in costs.items():
        print(f"| {count:,} | {cost.wall:.1f} |")


if __name__ == "__main__":
    main()
