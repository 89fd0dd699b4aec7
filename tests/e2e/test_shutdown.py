"""SIGTERM. Each daemon must also exit with 0, which Daemon checks."""

import signal
import socket

from daemon import DaemonTest, read_reply
from samples import LONG_JOB, LONG_JOB_PATH, SMALL, with_constant


class ShutdownTest(DaemonTest):
    def terminate(self, daemon):
        daemon.process.terminate()
        daemon.wait_for_log(event="stopping")

    def test_jobs_and_uploads_in_flight_finish_while_new_ones_are_refused(self):
        daemon = self.start("--workers", 1, "--shutdown-timeout", "1h")
        jobs = [self.begin_post(daemon, LONG_JOB, path=LONG_JOB_PATH) for _ in range(2)]
        upload = self.begin_post(daemon, SMALL, sent=10)
        daemon.wait_for_metric("shardd_buffered_bytes", 2 * len(LONG_JOB) + 10)
        self.terminate(daemon)
        self.assert_problem(daemon.get("/readyz"), 503, "shutting_down")
        self.assert_problem(daemon.post("/v1/propagate", SMALL), 503, "shutting_down")
        self.assertTrue(daemon.is_healthy())
        upload.sendall(SMALL[10:])
        for connection in *jobs, upload:
            self.assertEqual(read_reply(connection).status, 200)
        daemon.expect_clean_exit()
        daemon.wait_for_log(event="stopped", abandoned_requests=0)

    def test_large_reply_is_not_cut_short(self):
        daemon = self.start()
        body = with_constant(30_000_000)
        connection = self.begin_post(daemon, body, path="/v1/propagate?include=stablehlo")
        connection.recv(1, socket.MSG_PEEK)  # The reply has begun, and is more than sockets hold.
        self.terminate(daemon)
        self.assertEqual(read_reply(connection).json()["stablehlo"].count("0000803F"), 3_750_000)
        daemon.expect_clean_exit()

    def test_drain_delay_keeps_taking_jobs_until_a_second_signal(self):
        daemon = self.start("--drain-delay", "1h")
        self.terminate(daemon)
        self.assertEqual(daemon.get("/readyz").status, 503)
        reply = daemon.post("/v1/propagate", SMALL)
        self.assertEqual((reply.status, reply.headers["Connection"]), (200, "close"))
        daemon.process.send_signal(signal.SIGINT)
        daemon.expect_clean_exit()

    def test_jobs_past_the_timeout_are_told_to_retry(self):
        daemon = self.start("--workers", 1, "--shutdown-timeout", 0)
        jobs = [self.begin_post(daemon, LONG_JOB, path=LONG_JOB_PATH) for _ in range(3)]
        daemon.wait_for_metric("shardd_jobs_queued", 2)
        daemon.stop()
        for job in jobs:
            self.assert_problem(read_reply(job), 503, "shutting_down")

    def test_idle_connection_does_not_hold_the_daemon(self):
        daemon = self.start("--client-timeout", "1h", "--shutdown-timeout", "1h")
        connection = self.begin_post(daemon, SMALL)
        self.assertEqual(read_reply(connection).status, 200)
        daemon.stop()
        self.assertEqual(connection.recv(1), b"")
