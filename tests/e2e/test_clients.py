"""Clients that are slow, idle, many, or gone."""

import concurrent.futures
import gzip
import select
import time

from daemon import DaemonTest, read_reply, request_head, wait_until
from samples import LONG_JOB, LONG_JOB_PATH, MLP, SMALL, padded, with_constant


def is_closed(connection):
    return bool(select.select([connection], [], [], 0)[0])


class SlowClientTest(DaemonTest):
    def trickle_until_closed(self, connection):
        def send_a_byte():
            try:
                connection.sendall(b"x")
            except OSError:
                return True
            return is_closed(connection)

        wait_until(send_a_byte, "the daemon to close the connection")

    def test_idle_connection_is_closed(self):
        daemon = self.start("--client-timeout", "200ms")
        with daemon.connect() as connection:
            self.assertEqual(connection.recv(1), b"")
        self.assertEqual(daemon.metrics()["shardd_connections_timed_out_total"], 1)

    def test_trickled_headers_are_cut_off(self):
        daemon = self.start("--client-timeout", "300ms")
        with daemon.connect() as connection:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
            self.trickle_until_closed(connection)
        self.assertEqual(daemon.metrics()["shardd_connections_timed_out_total"], 1)

    def test_fast_start_does_not_excuse_a_trickled_body(self):
        daemon = self.start("--client-timeout", "500ms")
        self.trickle_until_closed(self.begin_post(daemon, padded(9_000_000), sent=8_000_000))
        daemon.wait_for_log(route="/v1/propagate", status=499, code="connection_lost")
        self.assertEqual(daemon.metrics()["shardd_buffered_bytes"], 0)

    def test_steady_upload_may_outlast_the_timeout(self):
        daemon = self.start("--client-timeout", 1, "--min-rate", 100)
        body = padded(20_000)
        connection = self.begin_post(daemon, body, sent=0)
        for start in range(0, len(body), 1000):
            connection.sendall(body[start : start + 1000])
            time.sleep(0.08)
        self.assertEqual(read_reply(connection).status, 200)

    def test_reader_that_stops_gives_its_reply_up(self):
        daemon = self.start("--client-timeout", "900ms")
        self.begin_post(daemon, with_constant(30_000_000), path="/v1/propagate?include=stablehlo")
        daemon.wait_for_log(route="/v1/propagate", status=499, code="connection_lost")
        self.assertEqual(daemon.metrics()["shardd_buffered_bytes"], 0)

    def test_stalled_connections_make_room_for_newcomers(self):
        daemon = self.start("--max-connections", 8, "--client-timeout", "1h")
        job = self.begin_post(daemon, LONG_JOB, path=LONG_JOB_PATH)
        daemon.wait_for_metric("shardd_jobs_running", 1)
        stalled = [self.enterContext(daemon.connect()) for _ in range(60)]
        self.assertEqual(daemon.post("/v1/propagate", SMALL).status, 200)
        self.assertTrue(is_closed(stalled[0]))
        self.assertFalse(is_closed(stalled[-1]))
        self.assertEqual(read_reply(job).status, 200)


class LeavingClientTest(DaemonTest):
    def test_running_and_queued_jobs_stop(self):
        daemon = self.start("--workers", 1)
        jobs = [self.begin_post(daemon, LONG_JOB, path=LONG_JOB_PATH) for _ in range(3)]
        daemon.wait_for_metric("shardd_jobs_queued", 2)
        for job in reversed(jobs):
            job.close()
        daemon.wait_for_metric('shardd_requests_total{route="/v1/propagate",status="499"}', 3)

        def codes():
            return [line["code"] for line in daemon.log() if line.get("status") == 499]

        wait_until(lambda: len(codes()) == 3, "three log lines")
        self.assertEqual(codes(), ["cancelled"] * 3)

    def test_abandoned_uploads_are_freed(self):
        daemon = self.start("--client-timeout", "1h")
        for _ in range(20):
            self.begin_post(daemon, padded(5000), sent=2000).close()
        daemon.wait_for_metric('shardd_requests_total{route="/v1/propagate",status="499"}', 20)
        self.assertEqual(daemon.metrics()["shardd_buffered_bytes"], 0)


class ManyClientsTest(DaemonTest):
    def test_concurrent_mixed_requests_get_their_own_replies(self):
        daemon = self.start("--workers", 4)
        packed = {"Content-Encoding": "gzip", "Accept-Encoding": "gzip"}
        requests = [
            ("/v1/propagate", MLP, {}),
            ("/v1/partition", MLP, {}),
            ("/v1/propagate", gzip.compress(SMALL), packed),
            ("/v1/propagate", SMALL[:100], {}),
            ("/nowhere", SMALL, {}),
        ]
        expected = [daemon.post(*request).body for request in requests]
        with concurrent.futures.ThreadPoolExecutor(16) as clients:
            replies = list(clients.map(lambda request: daemon.post(*request).body, requests * 100))
        self.assertTrue(replies == expected * 100)

    def test_pipelined_jobs_are_answered_in_order(self):
        daemon = self.start()
        with daemon.connect() as connection, connection.makefile("rb") as stream:
            for name, last in ("first", "keep-alive"), ("second", "close"):
                headers = {"Content-Length": len(SMALL), "X-Request-Id": name, "Connection": last}
                connection.sendall(request_head("/v1/propagate", headers) + SMALL)
            self.assertRegex(stream.read(), rb"(?s)200 OK.*Id: first.*200 OK.*Id: second")
