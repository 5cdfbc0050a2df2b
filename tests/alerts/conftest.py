import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller


class Webhook(ThreadingHTTPServer):
    """Keeps what it accepts, by path. Paths in `refusing` get an error, those in `hanging` no answer."""

    token = "Zq7tokenOfTheTeam91x"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Hook)
        self.received, self.refusing, self.hanging = {}, set(), set()
        self.closing = threading.Event()

    def address(self, name="team"):
        return f"json://127.0.0.1:{self.server_port}/{self.token}/{name}"

    def messages(self, name="team"):
        return self.received.get(name, [])


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        name = self.path.rsplit("/", 1)[-1]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if name in self.server.hanging:
            self.trickle()
        elif name in self.server.refusing:
            self.send_error(503, explain=self.path)
        else:
            self.server.received.setdefault(name, []).append(body)
            self.send_response(200)
            self.end_headers()

    def trickle(self):
        """A byte now and then, which no socket time-out catches."""
        try:
            while not self.server.closing.wait(0.1):
                self.wfile.write(b"H")
        except OSError:
            pass

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


class Mailbox:
    def __init__(self):
        self.mails = []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"mailto://127.0.0.1:{self.port}?from=runsift@example.org&to=team@example.org"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox():
    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=box.port, ready_timeout=60)
    server.start()
    yield box
    server.stop()
