"""One real daemon for each test class."""

import unittest

import shardd
from daemon import Daemon

MESH = {"data": 2, "model": 4}
MATMUL = {
    "inputs": [
        {"name": "x", "shape": [16, 32], "dtype": "f32", "sharding": ["data", "model"]},
        {"name": "<b>w</b>", "shape": [32, 8], "dtype": "f32"},
    ],
    "ops": [{"name": "y", "op": "einsum", "inputs": ["x", "<b>w</b>"], "equation": "bd,df->bf"}],
    "outputs": ["y"],
}


class ClientTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.url = f"http://127.0.0.1:{cls.enterClassContext(Daemon()).port}"
        cls.client = shardd.Client(cls.url, token="")
