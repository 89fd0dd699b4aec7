"""Reports and explanations, from graphs that need no JAX."""

from serving import MATMUL, MESH, ClientTest


class ResultTest(ClientTest):
    def test_the_report_ranks_reshards_and_keeps_names_as_text(self):
        result = self.client.partition(MATMUL, mesh=MESH, hardware="h100")
        self.assertRegex(str(result), r"0 +\d+% +384 B +1 +all_reduce\(model\) +y f32\[16,8\]")
        self.assertRegex(str(result), r"<b>w</b> +f32\[32,8\] +\[model, None\]")
        self.assertIn("(1 of 2)", result.table(rows=1))
        self.assertIn("&lt;b&gt;w&lt;/b&gt;", result._repr_html_())
        self.assertNotIn("<b>w", result._repr_html_())

    def test_explains_a_value_and_a_reshard(self):
        result = self.client.partition(MATMUL, mesh=MESH)
        self.assertIn("dimension 0 has model from the annotation on dimension 1 of x", result.explain("<b>w</b>"))
        self.assertIn("Reshard 0: all_reduce(model)", result.explain("y"))
        self.assertIn("dimension 1 has model by its own annotation", result.explain(0))
        with self.assertRaisesRegex(KeyError, "did you mean <b>w</b>"):
            result.explain("<b>v</b>")

    def test_explains_a_conflict(self):
        result = self.client.propagate(MATMUL, mesh=MESH, shardings={"y": [None, "data"]})
        self.assertIn("dimension 0 did not take data from dimension 0 of x", result.explain("y"))

    def test_says_how_to_get_a_missing_part(self):
        with self.assertRaisesRegex(ValueError, "program=True"):
            _ = self.client.partition(MATMUL, mesh=MESH).program

    def test_reshard_and_a_changed_profile(self):
        profile = self.client.hardware()["tpu-v5e"]
        moved = self.client.reshard([8, 8], "f32", ["model"], [], mesh=MESH, hardware=profile)
        self.assertEqual([step["collective"] for step in moved["steps"]], ["all_gather"])
        self.assertEqual(moved["bytes_sent"], 2 * 8 * 4 * 3)
