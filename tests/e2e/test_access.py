"""Tokens and TLS."""

import ssl
import subprocess

from daemon import DaemonTest, Endpoint, run_command
from samples import SMALL, padded


def make_key_pair(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


class TokenTest(DaemonTest):
    def token_file(self, content):
        path = self.scratch() / "tokens"
        path.write_bytes(content)
        return path

    def test_only_listed_tokens_pass(self):
        path = self.token_file(b"\xef\xbb\xbffirst-secret\r\n\r\n# a comment\r\n  second-secret ")
        daemon = self.start("--token-file", path)
        for accepted in "Bearer first-secret", "bearer  second-secret":
            reply = daemon.post("/v1/propagate", SMALL, {"Authorization": accepted})
            self.assertEqual(reply.status, 200, accepted)
        for refused in (
            "Bearer first",
            "Bearer first-secrets",
            "Bearer ",
            "Bearer # a comment",
            "first-secret",
        ):
            reply = daemon.post("/v1/propagate", SMALL, {"Authorization": refused})
            self.assert_problem(reply, 401, "unauthorized")
            self.assertEqual(reply.headers["WWW-Authenticate"], "Bearer")
        daemon.stop()
        self.assertNotIn("secret", daemon.log_file.read_text())

    def test_which_routes_need_a_token(self):
        daemon = self.start("--token-file", self.token_file(b"secret\n"))
        for path in "/healthz", "/readyz", "/":
            self.assertEqual(daemon.get(path).status, 200, path)
        for path in "/metrics", "/v1/ops", "/v1/hardware":
            self.assertEqual(daemon.get(path).status, 401, path)
        self.assertEqual(daemon.post("/v1/propagate", padded(20_000_000)).status, 401)

    def test_unusable_file_stops_the_start(self):
        for path, cause in (
            (self.token_file(b"# nothing\n"), "holds no token"),
            (self.token_file(b"good\ntwo words\n"), "line 2"),
            (self.token_file("secret".encode("utf-16")), "line 1"),
            (self.scratch() / "absent", "No such file"),
        ):
            result = run_command("--port", 0, "--token-file", path)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)

    def test_empty_variable_does_not_turn_tokens_off(self):
        result = run_command("--port", 0, variables={"SHARDD_TOKEN_FILE": ""})
        self.assertEqual(result.returncode, 2)
        self.assertIn("--token-file", result.stderr)


class TlsTest(DaemonTest):
    def test_jobs_refusals_and_the_health_command_over_tls(self):
        certificate, key = make_key_pair(self.scratch())
        trust = ssl.create_default_context(cafile=certificate)
        flags = "--tls-cert", certificate, "--tls-key", key
        daemon = self.start(*flags, "--max-body", "2MiB", tls=trust)
        self.assertEqual(daemon.post("/v1/propagate", padded(1_000_000)).status, 200)
        self.assert_problem(daemon.post("/v1/propagate", padded(20_000_000)), 413, "body_too_large")
        self.assertFalse(Endpoint(daemon.port).is_healthy())
        self.assertEqual(run_command("health", "--port", daemon.port, *flags).returncode, 0)
        self.assertEqual(run_command("health", "--port", daemon.port).returncode, 1)

    def test_unusable_pair_stops_the_start(self):
        certificate, _ = make_key_pair(self.scratch())
        _, other_key = make_key_pair(self.scratch())
        for flags, cause in (((), "both"), (("--tls-key", other_key), "do not match")):
            result = run_command("--port", 0, "--tls-cert", certificate, *flags)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
