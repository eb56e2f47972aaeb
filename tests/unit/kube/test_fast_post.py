"""The transport of Bindings and events, against a server that misbehaves."""

import asyncio

import pytest

from berth.kube.client.api import ApiError, Client
from berth.kube.client.login import Login

OK = b"HTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\nok"


class Server:
    """Gives each request the next answer. None is silence, and empty is hanging up."""

    def __init__(self):
        self.answers, self.lines, self.connections = [], [], 0

    async def serve(self, reader, writer):
        self.connections += 1
        try:
            while head := await reader.readuntil(b"\r\n\r\n{}"):
                self.lines.append(head.split(b"\r\n")[0].decode())
                if (answer := self.answers.pop(0)) == b"":
                    break
                writer.write(answer or b"")
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        writer.close()


@pytest.fixture
def server():
    return Server()


@pytest.fixture
async def api(server):
    async with await asyncio.start_server(server.serve, "127.0.0.1") as listening:
        login = Login()
        login.configuration.host = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/under"
        async with Client(login, direct_posts=True) as api:
            yield api


async def test_one_connection_serves_plain_chunked_and_throttled_answers(api, server):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
    throttled = b"HTTP/1.1 429 Slow\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n"
    server.answers = [chunked, throttled, OK]
    assert [await api.send("POST", "/x", {}) for _ in range(2)] == [b"ab", b"ok"]
    assert server.connections == 1


@pytest.mark.parametrize("answer", [None, b"", b"not HTTP\r\n\r\n"])
async def test_without_an_answer_the_outcome_is_unknown_and_the_connection_goes(
    api, server, answer
):
    server.answers = [answer, OK]
    with pytest.raises(ApiError) as raised:
        await api.send("POST", "/x", {}, timeout=0.2)
    assert (raised.value.status, raised.value.refused) == (0, False)
    assert (await api.send("POST", "/x", {}), server.connections) == (b"ok", 2)


async def test_a_burst_shares_the_connections_that_are_opened_first(api, server):
    server.answers = [OK] * 200
    await asyncio.gather(*(api.send("POST", "/x", {}) for _ in range(200)))
    assert server.connections < 200


async def test_a_refusal_has_the_servers_message(api, server):
    server.answers = [b'HTTP/1.1 403 No\r\nContent-Length: 16\r\n\r\n{"message":"no"}']
    with pytest.raises(ApiError, match=r"^no$") as raised:
        await api.send("POST", "/x", {})
    assert raised.value.refused


async def test_a_name_cannot_break_out_of_the_path(api, server):
    server.answers = [OK]
    await api.send("POST", "/a b\r\n?c", {})
    assert server.lines == ["POST /under/a%20b%0D%0A%3Fc HTTP/1.1"]
