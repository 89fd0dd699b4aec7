// The page's arithmetic and spelling, which need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bytes, matcher, seconds } from "../../server/web/format.js";
import { GraphFile } from "../../server/web/graph_file.js";
import { Layout, chooseFirstColumnDim } from "../../server/web/layout.js";
import { dimsText, parseSharding } from "../../server/web/sharding.js";

const MESH = {
  axes: [
    { name: "x", size: 2 },
    { name: "y", size: 4 },
  ],
};
const Y_MAJOR = { axis: "y", pre_size: 1, size: 2 };
const Y_MINOR = { axis: "y", pre_size: 2, size: 2 };

function tilesByDevice(dims, mesh = MESH) {
  const layout = new Layout([8, 8], { dims }, mesh, 1);
  return [0, 1, 2, 3, 4, 5, 6, 7].map((device) => layout.tileOf(device));
}

test("devices hold the tiles that their coordinates give", () => {
  assert.deepEqual(tilesByDevice([["x"], ["y"]]), [0, 1, 2, 3, 4, 5, 6, 7]);
  assert.deepEqual(tilesByDevice([["y", "x"], []]), [0, 2, 4, 6, 1, 3, 5, 7]);
  assert.deepEqual(tilesByDevice([[], ["x"]]), [0, 0, 0, 0, 1, 1, 1, 1]);
  assert.deepEqual(tilesByDevice([[Y_MINOR], [Y_MAJOR]]), [0, 2, 1, 3, 0, 2, 1, 3]);
  const rotated = { ...MESH, device_ids: [1, 2, 3, 4, 5, 6, 7, 0] };
  assert.deepEqual(tilesByDevice([["x"], ["y"]], rotated), [7, 0, 1, 2, 3, 4, 5, 6]);
  assert.deepEqual(tilesByDevice([[], []], { axes: [], device_ids: [3] }), [-1, -1, -1, 0, -1, -1, -1, -1]);
});

test("an uneven tile leaves its padding out", () => {
  const layout = new Layout([5, 3], { dims: [["y"], []] }, MESH, 1);
  assert.deepEqual(
    [0, 1, 2, 3].map((tile) => layout.sliceOf(tile)),
    ["[0:2, :]", "[2:4, :]", "[4:5, :]", "[5:5, :]"],
  );
  assert.deepEqual(layout.devicesOf(2), [2, 6]);
});

test("two dimensions that trade an axis are drawn at right angles", () => {
  assert.equal(chooseFirstColumnDim([{ dims: [["x"], [], []] }, { dims: [[], ["x"], []] }]), 1);
});

test("spellings of a sharding", () => {
  for (const [text, dims] of [
    ["x, y", [["x"], ["y"]]],
    [" none ,x + y", [[], ["x", "y"]]],
    ["(x, y), _, y", [["x", "y"], [], ["y"]]],
    ["P('y',)", [["y"]]],
    ["jax.P(('x', 'y'))", [["x", "y"]]],
    ["PartitionSpec(None, ('y', 'x'))", [[], ["y", "x"]]],
    ['[null, ["x", "y"]]', [[], ["x", "y"]]],
    ["x+?", [["x", "?"]]],
    ["None", []],
    [dimsText([[Y_MINOR], ["x", Y_MAJOR]]), [[Y_MINOR], ["x", Y_MAJOR]]],
    ['{"dims": ["x"], "unreduced": ["y"]}', { dims: ["x"], unreduced: ["y"] }],
  ])
    assert.deepEqual(parseSharding(text), dims, text);
  for (const text of ["(x, y", "x), (y", "{x}"]) assert.throws(() => parseSharding(text), SyntaxError, text);
});

test("quantities", () => {
  assert.deepEqual([0, 1023, 1536, 80 * 2 ** 30].map(bytes), ["0 B", "1023 B", "1.5 KiB", "80 GiB"]);
  assert.deepEqual([0, 2.5e-6, 0.1234, 4000].map(seconds), ["0 s", "2.5 µs", "123 ms", "4000 s"]);
});

test("a filter's pieces match in order", () => {
  const names = ["params['mlp']['Kernel']", "kernel.mlp", "bias"];
  assert.deepEqual(names.filter(matcher("mlp*kernel")), [names[0]]);
  assert.deepEqual(names.filter(matcher(" ")), names);
});

test("lines are counted in the module, even inside a request saved on Windows", () => {
  const file = new GraphFile("request.json", '\uFEFF\r\n{"graph": {"stablehlo": "first\\r\\nsecond"}}');
  assert.deepEqual([file.isJson, file.line(1), file.line(2), file.line(3)], [true, "first", "second", undefined]);
});
