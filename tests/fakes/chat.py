"""Strict fakes of the chat services' webhooks, written from the vendors' documentation."""

import base64
import hmac
import re
import time

from tests.fakes import chat_markup as markup
from tests.fakes.server import Response, Server
from tests.support import made_up


class Refusal(Exception):
    """`kind` is "bad", "long", "busy", "gone", "signature" or "keyword". Each service words it its own way."""

    def __init__(self, kind):
        self.kind = kind


def require(condition, kind="bad"):
    if not condition:
        raise Refusal(kind)


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def signature(key, message):
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


class Chat(Server):
    """`sources` is the markup taken and `seen` its looks. Put refusals' kinds, or None, in `script` to force them."""

    path = "/hooks/{}"
    rates = ()  # (messages, seconds)
    mention = r"(?!)"

    def __init__(self, secret=None, keyword=None):
        super().__init__()
        self.token, self.secret, self.keyword = made_up(32), secret, keyword
        self.hook = self.url + self.path.format(self.token)
        self.sources, self.seen, self.notified, self.refused, self.script, self._times = [], [], [], [], [], []

    @property
    def text(self):
        """Everything that a reader can see."""
        return re.sub("[\u200b\u2060]", "", "\n".join(seen.text for seen in self.seen))

    def handle(self, request):
        try:
            forced = self.script.pop(0) if self.script else None
            require(not forced, forced)
            require(self.addressed(request), "gone")
            # A message is stamped when its thread gets to run, so a little slack keeps a busy machine from mattering.
            now = time.monotonic()
            require(all(sum(now - at < span * 0.7 for at in self._times) < most for most, span in self.rates), "busy")
            self.take(request)
        except Refusal as refusal:
            self.refused.append(refusal.kind)
            return Response(b"<h1>Bad gateway</h1>", 502) if refusal.kind == "down" else self.refuse(refusal.kind)
        self._times.append(now)
        return self.accept(request)

    def addressed(self, request):
        return request.method == "POST" and self.url + request.target == self.hook

    def take(self, request):
        require(request.headers.get("Content-Type", "").startswith("application/json"))
        try:
            source = self.read(request.json, request)
            seen = self.show(source)
        except (KeyError, TypeError, ValueError, AttributeError, markup.BadMarkup) as error:
            raise Refusal("bad") from error
        require(source.strip())
        require(self.fits(source, seen, request.body), "long")
        require(not self.keyword or self.keyword in source, "keyword")
        self.sources.append(source)
        self.seen.append(seen)
        self.notified += self.mentions(source, seen, request.json)

    def mentions(self, source, seen, body):
        return re.findall(self.mention, source)

    def accept(self, request):
        return Response(b"ok")


class Slack(Chat):
    path = "/services/T01/B01/{}"
    rates = ((1, 1),)
    mention = r"<[!@#][^>]*>"

    def read(self, body, request):
        require(set(body) <= {"text", "mrkdwn", "unfurl_links", "unfurl_media"})
        return body["text"]

    def show(self, source):
        return markup.starred(source, entities=True)

    def fits(self, source, seen, raw):
        return len(source) <= 4000

    def refuse(self, kind):
        if kind == "busy":
            return Response(b"rate_limited", 429, {"Retry-After": 1})
        return Response(b"no_service", 404) if kind == "gone" else Response(b"invalid_payload", 400)


class Discord(Chat):
    path = "/api/webhooks/1234/{}"
    rates = ((5, 2),)

    def addressed(self, request):
        return self.url + request.path == self.hook

    def handle(self, request):
        response = super().handle(request)
        unconfirmed = request.query.get("wait") != "true" and response.status in (200, 400)
        return Response(status=204) if unconfirmed else response

    def read(self, body, request):
        require(set(body) <= {"content", "allowed_mentions", "flags"})
        return body["content"]

    def show(self, source):
        return markup.markdown(source, without=["table", "lheading", "code"], entities=False)

    def fits(self, source, seen, raw):
        return utf16_length(source) <= 2000

    def mentions(self, source, seen, body):
        patterns = {"users": r"<@!?\d+>", "roles": r"<@&\d+>", "everyone": "@everyone|@here"}
        parsed = body.get("allowed_mentions", {"parse": ["users"]})["parse"]
        return [found for kind in parsed for found in re.findall(patterns[kind], source)]

    def accept(self, request):
        return Response({"id": str(len(self.seen))})

    def refuse(self, kind):
        if kind == "busy":
            return Response({"message": "You are being rate limited.", "retry_after": 0.25, "global": False}, 429)
        if kind == "gone":
            return Response({"message": "Unknown Webhook", "code": 10015}, 404)
        return Response({"message": "Invalid Form Body", "code": 50035}, 400)


class Teams(Chat):
    path = "/workflows/1/triggers/manual/paths/invoke?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sig={}"
    rates = ((4, 1),)

    def read(self, body, request):
        (attachment,) = body["attachments"]
        card = attachment["content"]
        require(body["type"] == "message" and attachment["contentType"] == "application/vnd.microsoft.card.adaptive")
        require(card["type"] == "AdaptiveCard" and card["version"])
        require(all(block["type"] == "TextBlock" and block["wrap"] is True for block in card["body"]))
        return "\n\n".join(block["text"] for block in card["body"])

    def show(self, source):
        return markup.markdown(source, without=["table", "heading", "lheading", "fence", "code", "backticks"])

    def fits(self, source, seen, raw):
        return len(raw) <= 21_000

    def mentions(self, source, seen, body):
        return body["attachments"][0]["content"].get("msteams", {}).get("entities", [])

    def accept(self, request):
        return Response(status=202)

    def refuse(self, kind):
        status = {"busy": 429, "gone": 401, "long": 413}.get(kind, 400)
        return Response({"error": {"code": "Refused", "message": f"The request to {self.hook} failed."}}, status)


class Mattermost(Chat):
    def read(self, body, request):
        require(set(body) == {"text"})
        return body["text"]

    def show(self, source):
        return markup.markdown(source)

    def fits(self, source, seen, raw):
        return len(source) <= 16_383

    def mentions(self, source, seen, body):
        # The server rewrites Slack's forms before it parses, and looks for names in the parsed text.
        return re.findall(r"<[!@]\w+>", source) + re.findall(r"(?<![^\W_])@\w+", source + "\n" + seen.text)

    def refuse(self, kind):
        if kind == "busy":
            return Response(b"limit exceeded", 429, {"Retry-After": 1})
        return Response({"id": "web.incoming_webhook.invalid.app_error", "status_code": 400}, 400)


class GoogleChat(Chat):
    path = "/v1/spaces/AAAA/messages?key=k&token={}%3D"
    rates = ((1, 1),)
    mention = r"<users/[^>]+>"

    def read(self, body, request):
        require(set(body) == {"text"})
        return body["text"]

    def show(self, source):
        return markup.starred(source, entities=False)

    def fits(self, source, seen, raw):
        return len(raw) <= 32_000 and len(source) <= 4096

    def accept(self, request):
        return Response({"name": "spaces/AAAA/messages/1"})

    def refuse(self, kind):
        status, name = {"busy": (429, "RESOURCE_EXHAUSTED"), "gone": (403, "PERMISSION_DENIED")}.get(
            kind, (400, "INVALID_ARGUMENT")
        )
        return Response({"error": {"code": status, "message": "Refused.", "status": name}}, status)


class Telegram(Chat):
    path = "/bot1234:{}?chat_id=-100"
    rates = ((1, 1), (20, 60))

    def addressed(self, request):
        return request.path == f"/bot1234:{self.token}/sendMessage"

    def read(self, body, request):
        require(str(body["chat_id"]) == "-100" and body["parse_mode"] == "HTML")
        return body["text"]

    def show(self, source):
        return markup.telegram_html(source)

    def fits(self, source, seen, raw):
        return utf16_length(seen.text) <= 4096

    def mentions(self, source, seen, body):
        return re.findall(r"(?<!\w)@\w{4,}", seen.text) + [url for _, url in seen.links if url.startswith("tg:")]

    def accept(self, request):
        return Response({"ok": True, "result": {"message_id": len(self.seen)}})

    def refuse(self, kind):
        status, text = {"busy": (429, "Too Many Requests"), "gone": (401, "Unauthorized")}.get(
            kind, (400, "Bad Request")
        )
        more = {"parameters": {"retry_after": 1}} if kind == "busy" else {}
        return Response({"ok": False, "error_code": status, "description": text} | more, status)


class Feishu(Chat):
    path = "/open-apis/bot/v2/hook/{}"
    rates = ((5, 1), (100, 60))
    mention = r"(?i)<at\s[^>]*>"

    def read(self, body, request):
        require(body["msg_type"] == "text")
        if self.secret:
            stamp = body.get("timestamp")
            require(isinstance(stamp, str) and abs(time.time() - int(stamp)) < 3600, "signature")
            require(body.get("sign") == signature(f"{stamp}\n{self.secret}", ""), "signature")
        return body["content"]["text"]

    def show(self, source):
        return markup.plain(source)

    def fits(self, source, seen, raw):
        return len(raw) <= 20_000

    def accept(self, request):
        return Response({"code": 0, "msg": "success", "data": {}})

    def refuse(self, kind):
        code = {"busy": 11232, "signature": 19021, "keyword": 19024, "gone": 19001}.get(kind, 9499)
        return Response({"code": code, "msg": f"refused: {kind}", "data": {}})


class DingTalk(Chat):
    path = "/robot/send?access_token={}"
    rates = ((20, 60),)

    def addressed(self, request):
        return request.path == "/robot/send" and request.query.get("access_token") == self.token

    def read(self, body, request):
        require(body["msgtype"] == "markdown" and body["markdown"]["title"].strip())
        if self.secret:
            stamp = request.query.get("timestamp", "0")
            require(abs(time.time() - int(stamp) / 1000) < 3600, "signature")
            require(request.query.get("sign") == signature(self.secret, f"{stamp}\n{self.secret}"), "signature")
        return body["markdown"]["text"]

    def show(self, source):
        return markup.markdown(source, without=["table"])

    def fits(self, source, seen, raw):
        return len(raw) <= 20_000

    def mentions(self, source, seen, body):
        return [name for name, value in body.get("at", {}).items() if value]

    def accept(self, request):
        return Response({"errcode": 0, "errmsg": "ok"})

    def refuse(self, kind):
        code = {"busy": 130101, "long": 460101, "signature": 310000, "keyword": 310000}.get(kind, 300001)
        return Response({"errcode": code, "errmsg": f"refused: {kind}"})


class WeCom(Chat):
    path = "/cgi-bin/webhook/send?key={}"
    rates = ((20, 60),)
    mention = r"<@[^>]+>"

    def read(self, body, request):
        require(body["msgtype"] == "markdown" and set(body["markdown"]) == {"content"})
        return body["markdown"]["content"]

    def show(self, source):
        require(not re.search("(?m)^```", source))  # It has one-line code only.
        return markup.markdown(source, without=["table", "fence", "code", "list", "lheading"])

    def fits(self, source, seen, raw):
        return len(source.encode()) <= 4096

    def accept(self, request):
        return Response({"errcode": 0, "errmsg": "ok"})

    def refuse(self, kind):
        code = {"busy": 45009, "gone": 93000}.get(kind, 40058)
        return Response({"errcode": code, "errmsg": f"refused: {kind}"})


SERVICES = {
    service.__name__.lower(): service
    for service in (Slack, Discord, Teams, Mattermost, GoogleChat, Telegram, Feishu, DingTalk, WeCom)
}
