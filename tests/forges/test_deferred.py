import subprocess
import sys

CODE = """
import sys
from reach_ci.forges.github import github
assert "jwt" not in sys.modules and "cryptography" not in sys.modules
token = github.Auth.AppAuth.create_jwt_sign("k" * 32, "HS256")({"iss": "app"})
import jwt
assert jwt.decode(token, "k" * 32, ["HS256"]) == {"iss": "app"}
"""


def test_pygithub_can_still_sign_though_its_signer_is_loaded_late():
    subprocess.run([sys.executable, "-c", CODE], check=True)
