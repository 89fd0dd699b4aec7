"""Inputs far past each limit, sent to a daemon whose address space is capped."""

import concurrent.futures
import gzip
import json
import unittest

from daemon import BINARY, JSON, DaemonTest, read_reply
from samples import MLP, SMALL, TYPE, doubling_calls, module, padded

MIB = 1 << 20
CAPPED = ["prlimit", f"--as={1024 * MIB}", BINARY]
TIGHTLY_CAPPED = ["prlimit", f"--as={400 * MIB}", BINARY]
PACKED = {"Content-Encoding": "gzip"}
GZIP_BOMB = gzip.compress(b" " * (16 * MIB)) * 256  # Inflates to 4 GiB.
MANY_OPS = doubling_calls(21)
DEPTH = 1_000_000


class CappedTest(DaemonTest):
    def assert_refused(self, body, statuses, mentions, headers=None):
        reply = self.daemon.post("/v1/partition", body, headers)
        self.assertIn(reply.status, statuses, reply.body[:300])
        self.assertIn(mentions, reply.json()["detail"])
        self.assertEqual("Retry-After" in reply.headers, reply.status == 503)

    def tearDown(self):
        self.daemon.wait_for_metric("shardd_buffered_bytes", 0)
        self.assertEqual(self.daemon.post("/v1/partition", MLP).status, 200)


class LimitsThatFitTest(CappedTest):
    """With limits sized as the manual says, a limit is always met before the cap."""

    def setUp(self):
        flags = "--workers 2 --max-job-memory 128MiB --max-buffered 128MiB --max-body 64MiB --max-json 16MiB"
        self.daemon = self.start(*flags.split(), "--max-queue", 4, command=CAPPED)

    def test_body(self):
        self.assertEqual(self.daemon.post("/v1/partition", padded(64 * MIB)).status, 200)
        self.assert_refused(padded(200 * MIB), [413], "--max-body")
        self.assert_refused(iter([padded(MIB)] * 100), [413], "--max-body")
        self.assert_refused(GZIP_BOMB, [413], "--max-body", PACKED)

    def test_json(self):
        self.assert_refused(b"{}".ljust(17 * MIB), [413], "--max-json", JSON)
        self.assert_refused(GZIP_BOMB, [413], "--max-json", PACKED | JSON)

    def test_json_whose_tree_is_huge(self):
        self.assert_refused(b'{"graph": [' + b"{}," * (5 * MIB) + b"{}]}", [422], "--max-job-memory", JSON)

    def test_nesting(self):
        attribute = "[" * DEPTH + "]" * DEPTH
        body = module(f"%result = stablehlo.negate %input {{deep.list = {attribute}}} : {TYPE}")
        self.assert_refused(body, [422], "--max-nesting")
        self.assert_refused(module('"stablehlo.case"(%input) ({' * DEPTH), [422], "--max-nesting")
        self.assert_refused(attribute, [400, 422], "", JSON)

    def test_rank(self):
        self.assert_refused(SMALL.replace(b"8x16x", b"1x" * DEPTH), [422], "--max-rank")
        graph = {"inputs": [{"name": "x", "shape": [1] * DEPTH, "dtype": "f32"}], "ops": [], "outputs": ["x"]}
        self.assert_refused(MLP | {"graph": graph}, [422], "--max-rank")

    def test_devices(self):
        huge = 1 << 30
        self.assert_refused(SMALL.replace(b'"y"=4', b'"y"=%d' % huge), [422], "--max-devices")
        axes = [{"name": name, "size": huge} for name in ("data", "model", "third")]
        self.assert_refused(MLP | {"mesh": {"axes": axes}}, [422], "--max-devices")

    def test_ops(self):
        self.daemon = self.start("--max-ops", 100_000, command=CAPPED)
        self.assert_refused(doubling_calls(100), [422], "--max-ops")

    def test_job_memory(self):
        self.assert_refused(MANY_OPS, [422], "--max-job-memory")

    def test_buffered_bytes(self):
        body = padded(60 * MIB)
        uploads = [self.begin_post(self.daemon, body, sent=len(body) - 1) for _ in range(2)]
        self.daemon.wait_for_metric("shardd_buffered_bytes", 2 * len(body) - 2)
        self.assert_refused(body, [503], "--max-buffered")
        for upload in uploads:
            upload.sendall(body[-1:])
            self.assertEqual(read_reply(upload).status, 200)

    def test_all_at_once(self):
        requests = [(MANY_OPS, {}), (GZIP_BOMB, PACKED), (padded(60 * MIB), {}), (json.dumps(MLP), JSON)] * 10
        with concurrent.futures.ThreadPoolExecutor(20) as clients:
            replies = list(clients.map(lambda request: self.daemon.post("/v1/partition", *request), requests))
        self.assertLessEqual({reply.status for reply in replies}, {200, 413, 422, 503})
        codes = {reply.json().get("code") for reply in replies}
        self.assertIn("queue_full", codes)
        self.assertNotIn("out_of_memory", codes)


class LimitsAboveTheCapTest(CappedTest):
    """With the default limits, the system refuses memory first."""

    def setUp(self):
        self.daemon = self.start("--workers", 1, command=TIGHTLY_CAPPED)

    def test_body(self):
        self.assert_refused(iter([padded(MIB)] * 400), [503], "memory")
        self.assert_refused(GZIP_BOMB, [503], "memory", PACKED)

    def test_json(self):
        self.assert_refused(b'{"graph": [' + b"{}," * (5 * MIB) + b"{}]}", [503], "memory", JSON)

    def test_job(self):
        self.assert_refused(MANY_OPS, [503], "memory")


class TimeLimitTest(CappedTest):
    def test_job_timeout(self):
        self.daemon = self.start("--workers", 2, "--job-timeout", "50ms", command=CAPPED)
        self.assert_refused(doubling_calls(19), [422], "--job-timeout")


if __name__ == "__main__":
    unittest.main()
