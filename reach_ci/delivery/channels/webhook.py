"""A plain webhook: the run's JSON, for a program."""

import hmac

from msgspec import structs

from reach_ci.core.deadline import Deadline
from reach_ci.core.records import fingerprint
from reach_ci.delivery.channels import Copy
from reach_ci.delivery.channels.posting import post
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target
from reach_ci.formats.json import dump, result_data


class _Webhook:
    rates = ()

    def check(self, target: Target) -> None:
        target.require_web_address()

    def compose(self, letter: Letter, target: Target) -> list[str]:
        run = {key: value for key, value in result_data(letter.result).items() if key != "deliveries"}
        alerts = [
            {name: value for name, value in structs.asdict(note).items() if name != "is_reported"}
            for note in letter.notes
        ]
        about = {"title": letter.title, "time": letter.time, "host": letter.host, "job": letter.job, "alerts": alerts}
        return [dump(about | run | ({"remark": letter.remark} if letter.remark else {}))]

    def preview(self, part: str) -> str:
        return part

    def send(self, part: str, target: Target, deadline: Deadline, copy: Copy) -> None:
        # The key lets a receiver drop the repeat of a send that was cut off.
        headers = {"Idempotency-Key": fingerprint(part)}
        if copy.is_repeat:
            part = part.replace("{", '{\n  "repeat": true,', 1)
        if target.secret:
            headers["X-Reach-Signature"] = (
                f"sha256={hmac.digest(target.secret.encode(), part.encode(), 'sha256').hex()}"
            )
        post(target.url, part.encode(), deadline, copy.going_out, headers)


CHANNEL = _Webhook()
