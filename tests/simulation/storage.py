"""A file system in memory, which can stop its user between any two operations."""

import errno
import io
from contextlib import contextmanager, nullcontext
from posixpath import basename, dirname


class Disk:
    def __init__(self, on_change):
        self.root = {}
        self.on_change = on_change

    def folder(self, name):
        node = self.root
        for segment in filter(None, name.split("/")):
            node = node.get(segment)
            if not isinstance(node, dict):
                raise FileNotFoundError(name)
        return node

    def get(self, name):
        try:
            return self.folder(dirname(name)).get(basename(name))
        except FileNotFoundError:
            return None

    def set(self, name, content):
        folder = self.folder(dirname(name))
        if content is None:
            folder.pop(basename(name), None)
        else:
            folder[basename(name)] = content
        if not name.startswith("_mrkube/"):
            self.on_change()

    def read_range(self, name, start, end):
        return self.open(name).getvalue()[start:end]

    def make(self, name):
        node = self.root
        for segment in filter(None, name.split("/")):
            node = node.setdefault(segment, {})


class MemoryFolder:
    """A `Folder` on a `Disk`. Before each operation it calls `pause`, which may say it is full."""

    location = "the disk"

    def __init__(self, disk, pause):
        self.disk = disk
        self.pause = pause

    def take_space(self, operation):
        if self.pause(operation):
            raise OSError(errno.ENOSPC, "No space left on device")

    def list(self, name=""):
        self.pause(f"list {name}")
        folder = (self.disk.get(name) if name else self.disk.root) or {}
        return {key: None if isinstance(node, dict) else len(node) for key, node in folder.items()}

    def open(self, name):
        self.pause(f"open {name}")
        content = self.disk.get(name)
        if content is None:
            raise FileNotFoundError(name)
        return io.BytesIO(content)

    def modified(self, name):
        self.open(name)
        return 0

    def read_range(self, name, start, end):
        return self.open(name).getvalue()[start:end]

    def make(self, name):
        self.pause(f"make {name}")
        self.disk.make(name)

    @contextmanager
    def writer(self, name):
        yield (file := io.BytesIO())
        self.take_space(f"write {name}")
        if self.disk.get(dirname(name)) is None:
            self.disk.set(dirname(name), {})
        self.disk.set(name, file.getvalue())

    def create(self, name, data):
        self.take_space(f"create {name}")
        if self.disk.get(dirname(name)) is not None:
            return False
        self.disk.set(dirname(name), {basename(name): data})
        return True

    def put(self, name, data, fence):
        self.take_space(f"put {name}")
        self.disk.folder(fence.name)
        self.disk.set(name, data)

    def discard(self, name, fence):
        self.pause(f"discard {name}")
        if self.disk.get(fence.name) is not None and self.disk.get(name) is not None:
            self.disk.set(name, None)

    def move(self, source, target):
        self.pause(f"move {source} {target}")
        content = self.disk.get(source)
        if content is None:
            raise FileNotFoundError(source)
        self.disk.set(source, None)
        self.disk.make(dirname(target))
        self.disk.set(target, content)

    def prune(self, name):
        self.pause(f"remove {name} if it is empty")
        if self.disk.get(name) == {}:
            self.disk.set(name, None)

    def remove(self, name):
        self.pause(f"remove {name}")
        if self.disk.get(name) is not None:
            self.disk.set(name, None)
        self.prune(dirname(name))

    def delete(self, files):
        for name in files:
            self.pause(f"delete {name}")
            if self.disk.get(name) is not None:
                self.disk.set(name, None)

    def settle(self, sizes):
        pass

    def sync(self, folders=()):
        pass

    def map(self, action, items):
        return [action(item) for item in items]


class _Draft(io.BytesIO):
    def writer(self):
        return nullcontext(self)


class MemoryBlobStore:
    def __init__(self):
        self.blobs = {}

    @contextmanager
    def draft(self):
        yield _Draft()

    def keep(self, draft, name):
        self.blobs[name] = draft.getvalue()

    def open(self, name):
        if name not in self.blobs:
            raise FileNotFoundError(name)
        return io.BytesIO(self.blobs[name])

    def remove(self, name):
        self.blobs.pop(name, None)
