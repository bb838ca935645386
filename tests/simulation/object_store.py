"""An object store in memory, under the real `ObjectFolder`.

It has no folders and no rename. A request may arrive a minute after its sender has died, a copy
takes effect some time after it has read its source, and equal bytes have equal tags, as on S3.
"""

import errno
import io
import zlib
from contextlib import contextmanager
from functools import partial
from posixpath import dirname

from mrkube.storage.entry import Deletions, Entry, Expired, Unanswered


class Objects:
    """They are kept on a `Disk`, where the checks can see them."""

    def __init__(self, world, disk):
        self.disk, self.clock = disk, world.clock
        self.dates = {}
        self.uploads = {}
        self.settling_time = world.random.choice((2, 12))
        self.late = []  # what requests that are held up will do

    def head(self, key):
        content = self.disk.get(key)
        if not isinstance(content, bytes):
            return None
        return Entry(key, len(content), str(zlib.crc32(content)), self.dates.get(key, 0))

    def walk(self, folder):
        node = self.disk.get(folder)
        for name in node if isinstance(node, dict) else ():
            key = f"{folder}/{name}"
            yield from self.walk(key) if isinstance(node[name], dict) else [self.head(key)]

    def put(self, key, content):
        self.disk.make(dirname(key))
        self.disk.set(key, content)
        self.dates[key] = int(self.clock.now)

    def create(self, key, content):
        is_free = self.head(key) is None
        if is_free:
            self.put(key, content)
        return is_free

    def delete(self, keys):
        for key in filter(self.head, keys):
            self.disk.set(key, None)
            while (key := dirname(key)) and self.disk.get(key) == {}:
                self.disk.set(key, None)

    def hold_up(self, effect, seconds):
        self.late.append(effect)
        self.clock.after(seconds, self.release, effect)

    def release(self, effect):
        if effect in self.late:
            self.late.remove(effect)
            effect()

    def release_all(self):
        """The worst moment for them is when a result has just been published."""
        for effect in self.late:
            self.clock.after(0, self.release, effect)


class MemoryBucket:
    """A client of `Objects`. Only a coordinator's requests take time, and can go astray."""

    url = "s3://bucket"

    def __init__(self, world, objects, coordinator=None):
        self.world, self.objects, self.coordinator = world, objects, coordinator
        self.skew = world.random.choice((0, 0, -12, 8)) if coordinator else 0

    def pause(self, operation):
        if (self.coordinator.pause if self.coordinator else self.world.reach_storage)(operation):
            raise OSError(errno.ENOSPC, "No space left on device")

    def send(self, operation, effect, may_time_out=False):
        if not (self.coordinator and self.world.delays(operation)):
            self.pause(operation)
            return effect()
        self.objects.hold_up(
            partial(self.arrive, operation, effect), self.world.random.uniform(0, 60)
        )
        if may_time_out and self.world.random.random() < 0.5:
            raise Unanswered(operation)
        self.coordinator.kill()
        return self.sleep(0)

    def arrive(self, operation, effect):
        self.world.tell(f"a late request arrives: {operation}")
        try:
            effect()
        except OSError:
            self.world.reach("late request refused")

    def walk(self, folder):
        self.pause(f"list all in {folder}")
        return list(self.objects.walk(folder))

    def children(self, folder):
        self.pause(f"list {folder}")
        node = (self.objects.disk.get(folder) if folder else self.objects.disk.root) or {}
        return {key: None if isinstance(each, dict) else len(each) for key, each in node.items()}

    def head(self, key):
        self.pause(f"open {key}")
        return self.objects.head(key)

    def open(self, entry):
        if (self.head(entry.key) or entry._replace(etag=None)).etag != entry.etag:
            raise FileNotFoundError(entry.key)
        return io.BytesIO(self.objects.disk.get(entry.key))

    def read(self, key, options):
        if not (entry := self.head(key)):
            raise FileNotFoundError(key)
        return entry, self.objects.disk.get(key)[slice(*options["range"])]

    def put(self, key, data):
        self.send(f"put {key}", partial(self.objects.put, key, data))

    def create(self, key, data):
        return self.send(f"create {key}", partial(self.objects.create, key, data))

    def delete(self, keys):
        self.send(f"delete {keys}", partial(self.objects.delete, keys))

    @contextmanager
    def writer(self, key, size=None):
        self.pause(f"begin to upload {key}")
        self.objects.uploads[file := io.BytesIO()] = key
        yield file

        def complete():
            if not self.objects.uploads.pop(file, None):
                raise FileNotFoundError(key)
            self.objects.put(key, file.getvalue())

        self.send(f"upload {key}", complete)

    def abort_uploads(self, key):
        self.pause(f"abort uploads of {key}")
        uploads = self.objects.uploads
        self.objects.uploads = {file: name for file, name in uploads.items() if name != key}

    def can_copy(self, size):
        return not (self.world.parts_are_huge and 0 < size < 100)

    def copy(self, source, target):
        is_slow = self.world.delays(f"copy {target}")
        seconds = 0.99 * self.objects.settling_time if is_slow else 0.01

        def begin():
            if (content := self.objects.disk.get(source.key)) is None:
                raise FileNotFoundError(source.key)
            self.world.clock.after(seconds, self.objects.put, target, content)

        self.send(f"copy {source.key} {target}", begin)
        if is_slow:
            self.coordinator.kill()
        self.pause(f"await the copy to {target}")
        self.sleep(seconds)

    def sign_deletions(self, entries, seconds):
        expiry = self.world.clock.now + self.skew + seconds

        def delete(key):
            if self.world.clock.now > expiry:
                raise Expired(key)
            self.objects.delete([key])

        requests = [
            partial(self.send, f"discard {entry.key}", partial(delete, entry.key), True)
            for entry in entries
        ]
        return Deletions(requests, expiry)

    def settling_time(self, size):
        return self.objects.settling_time

    def sleep(self, seconds):
        self.coordinator.sleep(seconds)

    def map(self, action, items):
        """In any order, as threads would."""
        items = list(enumerate(items))
        self.world.random.shuffle(items)
        results = {index: action(item) for index, item in items}
        return [results[index] for index in sorted(results)]
