"""Sends 100,000 good and bad requests. No reply may be a 5xx other than 503, and memory must stay flat."""

import collections
import concurrent.futures
import contextlib
import gzip
import http.client
import json
import random
import sys

from daemon import JSON, ROOT, Daemon, request_head
from samples import MLP, SMALL, doubling_calls, padded

ROUNDS, CLIENTS = 10, 8
ALLOWED_GROWTH = 4 << 20
RESHARD = {"mesh": MLP["mesh"], "shape": [64, 64], "dtype": "f32", "from": ["data", "model"], "to": ["model"]}
PACKED = {"Content-Encoding": "gzip", "Accept-Encoding": "gzip"}
EVERYTHING = "/v1/partition?include=values,stablehlo,program,explain"
TRANSFORMER = (ROOT / "server/web/examples/transformer.mlir").read_bytes()

# Each with the status that it must get.
FIXED = [
    (200, "POST", "/v1/propagate", json.dumps(MLP).encode(), JSON),
    (200, "POST", EVERYTHING, json.dumps(MLP).encode(), JSON),
    (200, "POST", "/v1/reshard", json.dumps(RESHARD).encode(), JSON),
    (200, "POST", "/v1/propagate", SMALL, {}),
    (200, "POST", EVERYTHING, TRANSFORMER, {}),
    (200, "POST", "/v1/partition", gzip.compress(doubling_calls(5)), PACKED),
    (200, "GET", "/healthz", None, {}),
    (200, "GET", "/metrics", None, {}),
    (200, "GET", "/v1/hardware", None, {}),
    (200, "GET", "/", None, {"Accept-Encoding": "gzip"}),
    (400, "POST", "/v1/propagate", SMALL, PACKED),
    (404, "POST", "/nowhere", SMALL, {}),
    (405, "GET", "/v1/partition", None, {}),
    (413, "POST", "/v1/propagate", gzip.compress(padded(300_000)), PACKED),
    (413, "POST", "/v1/propagate", padded(300_000), {}),
    (422, "POST", "/v1/propagate", doubling_calls(12), {}),
]
JOBS = FIXED[:5]


def damaged(body, chance):
    start = chance.randrange(len(body))
    end = start + chance.choice([0, 1, 1, 4, 40, len(body)])
    source = chance.randrange(len(body))
    filling = chance.choice([b"", chance.randbytes(1), b"%d" % chance.randrange(70), body[source : source + 20]])
    return body[:start] + filling + body[end:]


def leave_early(daemon, chance):
    with daemon.connect() as connection:
        sent = chance.choice([100, len(TRANSFORMER)])
        connection.sendall(request_head(EVERYTHING, {"Content-Length": len(TRANSFORMER)}) + TRANSFORMER[:sent])


def send_one(client, chance):
    expected, method, path, body, headers = chance.choice(FIXED)
    if chance.random() < 0.4:
        _, method, path, body, headers = chance.choice(JOBS)
        expected, body = None, damaged(body, chance)
    client.request(method, path, body, headers)
    response = client.getresponse()
    reply = response.read()
    is_right = response.status == expected if expected else response.status < 500
    if not is_right and response.status != 503:
        raise AssertionError(f"{method} {path} gave {response.status} {reply[:500]!r} for {body!r}")
    return str(response.status)


def send_many(daemon, seed, count):
    chance = random.Random(seed)
    outcomes = collections.Counter()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port)) as client:
        for _ in range(count):
            if chance.random() < 0.02:
                leave_early(daemon, chance)
                outcomes["left"] += 1
            else:
                outcomes[send_one(client, chance)] += 1
    return outcomes


def run_round(daemon, number, count):
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients:
        batches = clients.map(lambda client: send_many(daemon, f"{number}.{client}", count), range(CLIENTS))
        outcomes = sum(batches, collections.Counter())
    daemon.wait_for_metric("shardd_connections", 1)
    daemon.wait_for_metric("shardd_buffered_bytes", 0)
    return outcomes


def main(total):
    outcomes, resident = collections.Counter(), []
    flags = "--workers", 2, "--max-queue", 4, "--max-body", "256KiB", "--max-ops", 2000
    with Daemon(*flags) as daemon:
        for number in range(ROUNDS):
            outcomes += run_round(daemon, number, total // ROUNDS // CLIENTS)
            resident.append(daemon.resident_bytes())
            print(f"{outcomes.total():7} requests, {resident[-1] / 2**20:.1f} MiB resident", flush=True)
        # This also sees the jobs whose clients left.
        failures = [line for line in daemon.log() if line["level"] == "error"]
    print(dict(sorted(outcomes.items())))
    if failures:
        sys.exit(f"the daemon logged errors: {failures[:3]}")
    if resident[-1] - resident[0] > ALLOWED_GROWTH:
        sys.exit("memory grew")


if __name__ == "__main__":
    main(int(sys.argv[1]))
