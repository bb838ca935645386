"""Which errors of the user's code waiting may mend. Those never skip a record."""

import errno
import socket
import urllib.error

import botocore.exceptions
import httpx
import pytest
import requests
from grpc import StatusCode
from grpc.aio import AioRpcError

from mrkube.task.record_buffer import is_records_fault
from mrkube.task.transient import is_transient


def answers(status):
    response = requests.Response()
    response.status_code = status
    request = httpx.Request("GET", "http://127.0.0.1")
    return [
        urllib.error.HTTPError("url", status, "", {}, None),
        requests.HTTPError(response=response),
        httpx.HTTPStatusError("", request=request, response=httpx.Response(status)),
        botocore.exceptions.ClientError({"ResponseMetadata": {"HTTPStatusCode": status}}, "Get"),
    ]


def aws_error(code):
    response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": 400}}
    return botocore.exceptions.ClientError(response, "Get")


def wrapped(cause):
    (error := RuntimeError("no embedding")).__cause__ = cause
    return error


class APIConnectionError(Exception):
    pass


TRANSIENT = [
    *(ConnectionResetError(), TimeoutError(), OSError(errno.EHOSTUNREACH, ""), socket.gaierror()),
    *(urllib.error.URLError("refused"), requests.ConnectionError(), requests.ReadTimeout()),
    *(httpx.ConnectError(""), httpx.ReadTimeout(""), httpx.RemoteProtocolError("")),
    botocore.exceptions.EndpointConnectionError(endpoint_url=""),
    botocore.exceptions.ConnectionClosedError(endpoint_url=""),
    *(APIConnectionError(), wrapped(TimeoutError()), ExceptionGroup("", [TimeoutError()])),
    BrokenPipeError(),
    *answers(429),
    *answers(503),
    *answers(529),
    *map(aws_error, ["ThrottlingException", "ProvisionedThroughputExceededException"]),
    AioRpcError(StatusCode.UNAVAILABLE, None, None),
]
LASTING = [
    *(aws_error("ValidationException"), AioRpcError(StatusCode.INVALID_ARGUMENT, None, None)),
    *(KeyError(), FileNotFoundError(), wrapped(ValueError()), *answers(404)),
    *(requests.exceptions.MissingSchema(), httpx.InvalidURL(""), httpx.UnsupportedProtocol("")),
]


@pytest.mark.parametrize("error", TRANSIENT, ids=lambda error: type(error).__name__)
def test_these_are_transient(error):
    assert is_transient(error) and not is_records_fault(error)


@pytest.mark.parametrize("error", LASTING, ids=lambda error: type(error).__name__)
def test_these_are_the_records_or_the_codes(error):
    assert not is_transient(error) and is_records_fault(error)


def test_a_package_that_a_worker_lacks_is_no_records_fault():
    assert not is_records_fault(ModuleNotFoundError())
