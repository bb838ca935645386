"""The variables of a manifest's `env` that need no cluster to be known."""

import re


def plain_env(variables: object) -> dict[str, str]:
    """As the kubelet reads them: `$(NAME)` is an earlier variable, and `$$` is `$`.

    What is malformed is left out, for validation to explain.
    """
    env: dict[str, str] = {}
    for variable in variables if isinstance(variables, list) else []:
        match variable:
            case {"valueFrom": dict()}:
                pass
            case {"name": str(name)} if re.fullmatch("[^=\0]+", name):
                env[name] = re.sub(
                    r"\$\$|\$\(([^)]*)\)",
                    lambda found: "$" if found[1] is None else env.get(found[1], found[0]),
                    str(variable.get("value") or "").replace("\0", ""),
                )
    return env
