"""YAML as kubectl reads it, so that a manifest means the same here and in a cluster."""

import json
import re
from typing import Any, ClassVar

import yaml

YAMLError = yaml.YAMLError

_TRUE = "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON"
_FALSE = "n|N|no|No|NO|false|False|FALSE|off|Off|OFF"
# Unlike PyYAML's own, these have no dates and no base 60, and they have y, n, 0o17 and 1e3.
_PLAIN_SCALARS = {
    "null": "|~|null|Null|NULL",
    "bool": f"{_TRUE}|{_FALSE}",
    "int": r"[-+]?(0[bB][01_]+|0[oO][0-7_]+|0[xX][0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"))
            for tag, pattern in _PLAIN_SCALARS.items()
        ]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Keys are strings, as in JSON, and none may repeat."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for at, (key, value) in enumerate(node.value):
            if isinstance(key, yaml.ScalarNode) and key.tag != "tag:yaml.org,2002:merge":
                name = self.construct_object(key)
                name = name if isinstance(name, str) else json.dumps(name)
                if name in seen:
                    problem = f"{name} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(name)
                node.value[at] = yaml.ScalarNode("tag:yaml.org,2002:str", name), value
        return node


def _integer(loader: _Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 8 if re.fullmatch("[-+]?0[0-7]+", digits) else 0)


def _number(loader: _Loader, node: yaml.ScalarNode) -> int | float:
    """On its way through JSON, 2.0 becomes 2."""
    number = float(node.value.replace("_", ""))
    return int(number) if number.is_integer() and abs(number) < 1e21 else number


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:float", _number)
_Loader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: node.value in _TRUE.split("|"))


def load_documents(data: bytes) -> list[Any]:
    return [document for document in yaml.load_all(data, _Loader) if document is not None]


class _Dumper(yaml.SafeDumper):
    """Quotes whatever kubectl or PyYAML would take for something other than a string."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        **yaml.SafeDumper.yaml_implicit_resolvers,
        **_Loader.yaml_implicit_resolvers,
    }

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump(document: object) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
