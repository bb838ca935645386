"""Asks for a page on loopback, whatever proxy is set."""

from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit


def get(url, method="GET", **headers):
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request(method, address.path, headers=headers)
        answer = connection.getresponse()
        return SimpleNamespace(status=answer.status, headers=answer.headers, body=answer.read())
