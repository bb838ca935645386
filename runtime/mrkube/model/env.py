"""Environment variables: those of a manifest, and those that only grant access."""

import re

# A bare KEY, SECRET or TOKEN is not enough: it may be a join key, a hash's salt or a word.
_CREDENTIAL = re.compile(
    r"((AWS|AZURE|GOOGLE)_\w*((ACCOUNT|MASTER|SAS|SECRET)_KEY|TOKEN|EXPIRATION)"
    r"|\w*(PASSWORD|PASSWD|CREDENTIALS?|(API|ACCESS)_?KEY(_ID)?|CLIENT_SECRET)"
    r"|(\w+_)?(API|ACCESS|AUTH|BEARER|SESSION|GH|GITHUB|HF|VAULT)_TOKEN)(_FILE)?"
)


def is_credential(name: str) -> bool:
    """Credentials expire, and renewing them must not cost a job its finished work."""
    return _CREDENTIAL.fullmatch(name) is not None


def plain_env(variables: object) -> dict[str, str]:
    """The variables of a manifest's `env` whose values are known without a cluster.

    As for the kubelet, `$(NAME)` is an earlier variable, and `$$` is `$`. What is malformed is left
    out, for validation to explain.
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
