"""Errors, tokens, retries and timeouts."""

import gzip
import http.server
import json
import os
import pathlib
import socket
import tempfile
import threading
from unittest import mock

import shardd
from daemon import Daemon
from serving import MATMUL, MESH, ClientTest

BUSY = (503, {"Retry-After": "0"}, json.dumps({"code": "queue_full", "detail": "the queue is full"}).encode())
PROFILES = b'{"profiles": [{"name": "h100"}]}'


class TransportTest(ClientTest):
    def scripted(self, *answers):
        """The URL of a server that gives these answers in turn, and the paths that it was asked for."""
        paths = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answers[len(paths)]
                paths.append(self.path)
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}", paths

    def test_an_error_carries_the_daemons_words_and_place(self):
        with self.assertRaisesRegex(shardd.RequestError, 'no axis "modle".*at /graph/inputs/0/sharding') as caught:
            inputs = [MATMUL["inputs"][0] | {"sharding": ["modle"]}]
            self.client.propagate({"inputs": inputs, "outputs": []}, mesh=MESH)
        self.assertEqual((caught.exception.status, caught.exception.code), (422, "unknown_axis"))
        with self.assertRaises(shardd.RequestError) as caught:
            self.client.propagate("module {\n  nonsense\n}")
        self.assertEqual(caught.exception.line, 2)

    def test_a_misspelt_option_is_not_ignored(self):
        with self.assertRaisesRegex(shardd.RequestError, 'did you mean "hardware"'):
            self.client.propagate(MATMUL, mesh=MESH, hardwre="h100")

    def test_tokens(self):
        tokens = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()), "tokens")
        tokens.write_text("a-token-for-this-test\n")
        url = f"http://127.0.0.1:{self.enterContext(Daemon('--token-file', tokens)).port}"
        with self.assertRaises(shardd.RequestError) as caught:
            shardd.Client(url, token="another").hardware()
        self.assertEqual(caught.exception.code, "unauthorized")
        with mock.patch.dict(os.environ, SHARDD_URL=url, SHARDD_TOKEN=tokens.read_text()):
            self.assertEqual(len(shardd.propagate(MATMUL, mesh=MESH).reply["outputs"]), 1)

    def test_a_503_is_tried_again(self):
        url, paths = self.scripted(BUSY, BUSY, (200, {"Content-Encoding": "gzip"}, gzip.compress(PROFILES)))
        self.assertEqual(list(shardd.Client(url + "/prefix/").hardware()), ["h100"])
        self.assertEqual(paths, ["/prefix/v1/hardware"] * 3)

    def test_retries_end_with_the_daemons_message(self):
        patient = (503, {"Retry-After": "3600"}, BUSY[2])
        for answers, retries in (([BUSY, BUSY], 1), ([patient], 4)):
            url, paths = self.scripted(*answers)
            with self.assertRaisesRegex(shardd.RequestError, "the queue is full"):
                shardd.Client(url, retries=retries).hardware()
            self.assertEqual(len(paths), len(answers))

    def test_other_replies_are_neither_repeated_nor_followed(self):
        for answer in ((502, {}, b"<html>Bad Gateway</html>"), (302, {"Location": "/elsewhere"}, b"")):
            url, paths = self.scripted(answer)
            with self.assertRaises(shardd.RequestError) as caught:
                shardd.Client(url).hardware()
            self.assertEqual((caught.exception.status, caught.exception.code), (answer[0], "unexpected_reply"))
            self.assertEqual(len(paths), 1)

    def test_silence_and_absence(self):
        with socket.create_server(("127.0.0.1", 0)) as silent, self.assertRaises(shardd.Timeout):
            shardd.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05).hardware()
        with socket.socket() as closed, self.assertRaisesRegex(shardd.Unavailable, "start the daemon"):
            closed.bind(("127.0.0.1", 0))
            shardd.Client(f"http://127.0.0.1:{closed.getsockname()[1]}").hardware()

    def test_the_daemon_takes_what_is_sent_to_a_remote_one(self):
        with mock.patch("shardd._transport.LOCAL_HOSTS", ()):
            compressed = self.client.propagate(MATMUL, mesh=MESH, include=["values", "stablehlo"])
        self.assertIn("stablehlo.dot_general", compressed.stablehlo)
