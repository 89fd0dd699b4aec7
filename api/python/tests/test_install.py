"""The package as a user gets it: from a wheel or a git URL, away from the checkout, with no JAX."""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

from daemon import ROOT
from serving import MATMUL, MESH, ClientTest

USE = """
import importlib.resources, importlib.util, json, sys, shardd
assert importlib.util.find_spec("jax") is None
assert importlib.resources.files("shardd").joinpath("py.typed").is_file()
print(shardd.Client(sys.argv[1]).propagate(json.loads(sys.argv[2]), mesh=json.loads(sys.argv[3])))
"""


class InstallTest(ClientTest):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "api/python", self.folder / "repository/api/python")

    def call(self, *command, **variables):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | variables
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def pip(self, action, *arguments):
        self.call(sys.executable, "-m", "pip", action, "--no-index", "--no-build-isolation", *arguments)

    def assert_works(self, requirement):
        self.pip("install", "--target", "site", requirement)
        arguments = (self.url, json.dumps(MATMUL), json.dumps(MESH))
        self.assertIn("[model, None]", self.call(sys.executable, "-S", "-c", USE, *arguments, PYTHONPATH="site"))

    def test_from_a_wheel(self):
        self.pip("wheel", "./repository/api/python")
        self.assert_works(next(self.folder.glob("shardd-*-py3-none-any.whl")))

    def test_from_a_git_url(self):
        git = ("git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for command in (["init"], ["add", "."], ["commit", "--message", "Add the package"]):
            self.call(*git, *command)
        self.assert_works(f"git+{self.folder.as_uri()}/repository#subdirectory=api/python")
