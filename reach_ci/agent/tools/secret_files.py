"""Files that exist to hold secrets. Masking cannot be trusted with them, so they are never shown."""

import re

from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_env_file, is_sample

_FOLDERS = (
    r"(?:^|/)(?:\.git|\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.docker|\.agent-reach|\.password-store|\.terraform|\.m2"
    r"|\.config|\.mozilla|\.local/share/keyrings|\.secrets|run/secrets|etc/ssl/private)(?:/|$)"
)
_BACKUP = r"^#|(?:[~#]|\.(?:bak|backup|old|orig|save|swp|tmp|\d+)~?)$"
_NAMES = (
    r"(?:[._]netrc|\.npmrc|\.pgpass|\.my\.cnf|\.git-?config|\.git-credentials|\.?htpasswd|\.vault[-_](?:token|pass\w*)"
    r"|\.s3cfg|\.boto|\.\w+_history|g?shadow-?|kubeconfig|agent_reach\.ya?ml|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key"
    r"|\.?(?:[\w-]+[._-])?(?:credentials?|secrets?|passwords?|service[_-]?account)(?:[._-][\w.-]+(?=\.))?"
    r"(?:\.(?:json|ya?ml|toml|ini|txt|csv|xml|conf|cfg))?"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|tfvars|tfstate(?:\.backup)?))"
)


def is_secret_file(path: str, *, is_folder: bool = False) -> bool:
    """`path` has forward slashes. A folder of source code may well be called `secrets`."""
    if re.search(_FOLDERS, path.lower()):
        return True
    folder, _, name = path.lower().rpartition("/")
    name = re.sub(_BACKUP, "", name)
    is_data = language_of(name) in ("", "json", "yaml", "toml") or name.endswith((".txt", ".ini", ".cfg", ".conf"))
    is_among_secrets = is_data and re.search(r"(?:^|/)(?:secret|credential)s?(?:/|$)", folder)
    is_env = is_env_file(name) and not is_sample(name)
    return not is_folder and bool(is_among_secrets or is_env or re.fullmatch(_NAMES, name))
