"""Hacker News's API, with a front page of made-up stories."""

import re
import time

from tests.fakes.server import Response, Server


class FakeHackerNews(Server):
    """`top` and `items` may be changed. An item is its JSON, None, or a Response."""

    def __init__(self, stories=40, delay=0.0):
        super().__init__()
        self.api_url = f"{self.url}/v0"
        self.delay = delay
        self.top = list(range(101, 101 + stories))
        self.items = {}
        for number in self.top:
            story = {"title": f"Story {number}", "url": f"https://example.com/{number}", "kids": [number * 10]}
            self.items[number] = {"id": number, "type": "story", "score": number, "descendants": 7, **story}
            self.items[number * 10] = {
                "id": number * 10,
                "type": "comment",
                "text": f"On {number}.<p>It&#x27;s <i>ok</i>",
            }

    def handle(self, request):
        time.sleep(self.delay)
        if request.path == "/v0/topstories.json":
            return Response(self.top)
        if match := re.fullmatch(r"/v0/item/(\d+)\.json", request.path):
            item = self.items.get(int(match[1]))
            return item if isinstance(item, Response) else Response(item)
        return Response({"error": "Permission denied"}, 401)
