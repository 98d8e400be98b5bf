import json
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from wattdb.urls import parse_url


class Web:
    """The web port, as one token sees it."""

    def __init__(self, cluster, token=None):
        self.address = urlsplit(cluster.admin.web_url()).netloc
        self.token = parse_url(cluster.url).token if token is None else token

    def call(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = Request(f"http://{self.address}{path}", body, headers)
        try:
            response = build_opener(ProxyHandler({})).open(request)
        except HTTPError as refusal:
            response = refusal
        with response:
            text = response.read().decode()
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.loads(text) if is_json else text

    def get(self, path):
        status, answer = self.call(path)
        assert status == 200, answer
        return answer

    def sql(self, text):
        return self.call("/api/sql", text.encode())
