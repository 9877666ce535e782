"""The files that exist to hold secrets. An agent may read none of them, and a review sees them masked."""

import re
from functools import lru_cache
from typing import Literal

from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_env_file, is_program, is_sample

# Of `secrets`, every value is masked. `settings` have them among other values, and there the random ones are.
Holdings = Literal["secrets", "settings", ""]

_FOLDERS: dict[Holdings, str] = {
    "secrets": r"\.gnupg|\.password-store|\.local/share/keyrings|\.secrets|run/secrets|etc/ssl/private",
    "settings": r"\.git|\.ssh|\.aws|\.azure|\.kube|\.docker|\.agent-reach|\.terraform|\.m2|\.config|\.mozilla|\.bundle",
}
_NAMES: dict[Holdings, str] = {
    "settings": r"\.npmrc|\.git-?config|\.\w+_history|kubeconfig|agent_reach\.ya?ml|service-?account\.ya?ml|.*\.acl"
    r"|.*(?:reset|forgot|change|activity|fragment)[._-]password.*|.*\.(?:ovpn|tfstate(?:\.backup)?)",
    "secrets": r"[._]netrc|\.?pgpass(?:\.conf)?|\.my\.cnf|\.git-credentials|\.?htpasswd|\.?vault[-_](?:token|pass\w*)"
    r"|\.s3cfg|\.boto|g?shadow-?|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key|\.dockercfg|\.?passwd-\w+"
    r"|sasl_passwd|userlist\.txt|\.?smbcred\w*|\.erlang\.cookie|\.dev\.vars"
    r"|\.?(?:[\w-]+[._-])?(?:credentials?|secrets?|passwords?|service[_-]?account)(?:[._-][\w.-]+(?=\.))?"
    r"(?:\.(?:json|ya?ml|toml|ini|txt|csv|xml|conf|cfg|properties))?"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|token|tfvars(?:\.json)?)",
}
_BACKUP = r"^#|(?:[~#]|\.(?:bak|backup|old|orig|save|swp|tmp|\d+)~?)$"


def is_secret_file(path: str, *, is_folder: bool = False) -> bool:
    """`path` has forward slashes. A folder of source code may well be called `secrets`."""
    return bool(_by_folder(path.lower()) or (not is_folder and _by_name(path.lower())))


def holdings_of(path: str) -> Holdings:
    holdings = _by_name(path.lower()) or ("" if is_program(path) else _by_folder(path.lower()))
    return holdings or ("settings" if is_env_file(path) else "")


@lru_cache(maxsize=4096)
def _by_folder(path: str) -> Holdings:
    return next((holdings for holdings, row in _FOLDERS.items() if re.search(f"(?:^|/)(?:{row})(?:/|$)", path)), "")


@lru_cache(maxsize=4096)
def _by_name(path: str) -> Holdings:
    folder, _, name = path.rpartition("/")
    name = re.sub(_BACKUP, "", name)
    if is_program(name):
        return ""
    for holdings, row in _NAMES.items():
        if re.fullmatch(row, name):
            return holdings
    if is_env_file(name) and not is_sample(name):
        return "settings" if name.endswith(".properties") else "secrets"
    is_data = language_of(name) in ("", "json", "yaml", "toml") or name.endswith((".txt", ".ini", ".cfg", ".conf"))
    return "secrets" if is_data and re.search(r"(?:^|/)(?:secret|credential)s?(?:/|$)", folder) else ""
