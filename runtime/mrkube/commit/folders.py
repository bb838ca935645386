"""The `name=value/` folders in an output, and the parts in them."""

from collections.abc import Iterable
from posixpath import dirname, join

from mrkube.model import JobError, Reason
from mrkube.model.job import Output
from mrkube.model.layout import PRIVATE
from mrkube.storage import Folder


def folders_of(names: Iterable[str]) -> list[str]:
    """All the folders above these files, each before its parent."""
    folders: set[str] = set()
    for name in names:
        while (name := dirname(name)) and name not in folders:
            folders.add(name)
    return sorted(folders, reverse=True)


def names_within(folder: Folder, output: Output, earlier: Iterable[str]) -> list[str]:
    """Lists the top level, the earlier parts' folders, and any folder that the job might fill."""
    used, fields = set(folders_of(earlier)), iter(output.partition_by)
    names: list[str] = []
    level = [""]
    while level:
        field, parents, level = next(fields, None), level, []
        for parent, listing in zip(parents, folder.map(folder.list, parents), strict=True):
            for child, size in listing.items():
                names.append(name := join(parent, child))
                is_fillable = field is not None and child.startswith(f"{field}=")
                if size is None and (is_fillable or name in used):
                    level.append(name)
                elif is_fillable:
                    raise JobError(
                        Reason.OUTPUT_EXISTS,
                        f"{output.path} has a file or a link {name}, where partitionBy may need a"
                        " folder; remove it, or choose another output",
                    )
    return names


def expect_distinct(folder: Folder, output: Output, parts: Iterable[str]) -> None:
    """Where `US` and `us` are one name, as on macOS or SMB, one part would replace another."""
    spellings: dict[str, str] = {}
    for name in folders_of(parts):
        if (other := spellings.setdefault(name.lower(), name)) != name:
            if not folder.list(PRIVATE.upper()):
                return
            raise JobError(
                Reason.UNFIT_OUTPUT,
                f"the volume of {output.path} ignores case, so {name} and {other} would be one"
                " folder; yield one spelling or, if the other is an earlier result's, remove that",
            )
