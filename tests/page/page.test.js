// The page as a user meets it, in Chromium, before the real daemon.
import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { EXAMPLES } from "../../server/web/examples.js";
import { seconds } from "../../server/web/format.js";
import { act, enter, openPage, settled, startBrowser, startDaemon, upload } from "./harness.js";

const MLP = await readFile("examples/mlp.json", "utf8");
const [daemon, browser] = await Promise.all([startDaemon(), startBrowser()]);
after(() => Promise.all([browser.close(), daemon.stop()]));

async function visit(context, example = "tensor_parallel.json", url = daemon.url) {
  const { page, complaints } = await openPage(browser, `${url}#${example}`);
  context.after(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  return page;
}

const text = (page, selector) => page.locator(selector).first().innerText();
const texts = (page, selector) => page.locator(selector).allInnerTexts();
const click = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

/** Layers of two matmuls, each pair of which leaves one sum to finish. */
function deepModel(layers) {
  const type = "tensor<64x64xf32>";
  const sharded = (name, dims) => `%${name}: ${type} {sdy.sharding = #sdy.sharding<@grid, ${dims}>}`;
  const dot = (name, left, right) =>
    `%${name} = stablehlo.dot_general %${left}, %${right}, contracting_dims = [1] x [0] : (${type}, ${type}) -> ${type}`;
  const each = (make) => Array.from({ length: layers }, (_, layer) => make(layer));
  const weights = each((n) => `${sharded(`up${n}`, '[{}, {"model"}]')}, %down${n}: ${type}`);
  return `sdy.mesh @grid = <["data"=16, "model"=4]>
func.func @main(${sharded("x0", '[{"data"}, {}]')}, ${weights.join(", ")}) -> ${type} {
${each((n) => `${dot(`h${n}`, `x${n}`, `up${n}`)}\n${dot(`x${n + 1}`, `h${n}`, `down${n}`)}`).join("\n")}
return %x${layers} : ${type}
}`;
}

test("each example shows what it says it does", async (context) => {
  const expected = {
    "transformer.mlir": /^The all-gather .* of params\['down'\] at transformer\.py:27 .* on %23 \(transformer/,
    "tensor_parallel.json": /^The all-reduce over model of update .* annotation on up\.$/,
    "fully_sharded.json": /^The all-gather over data of layer/,
    "long_context.json": /^The all-to-all over sequence/,
    "convolution.mlir": /^The collective-permute/,
  };
  const page = await visit(context);
  for (const { file } of EXAMPLES) {
    await act(page, () => page.getByLabel("Example").selectOption(file));
    assert.equal(await text(page, "#problem"), "");
    assert.match(await text(page, "#headline"), expected[file]);
  }
});

test("mending the first example's annotation lowers its cost, and can be undone", async (context) => {
  const page = await visit(context, "");
  const before = await text(page, "#bytes_sent");
  await page.locator("#headline").getByRole("button", { name: "%23" }).click();
  await enter(page, "Sharding of %23", "model, None");
  const mended = await text(page, "#bytes_sent");
  assert.equal(await text(page, ".card:has(#bytes_sent) .better"), `▼ was ${before}`);
  assert.doesNotMatch(await text(page, "#list"), /params\['down'\]/);
  await act(page, () => click(page, "Undo"));
  assert.equal(await text(page, "#bytes_sent"), before);
  await act(page, () => click(page, "Mend it"));
  assert.equal(await text(page, "#bytes_sent"), mended);
});

test("totals follow the mesh and the hardware", async (context) => {
  const page = await visit(context);
  // An all-reduce over 4 sends 1.5 times a shard of bf16[16384, 8192].
  assert.equal(await text(page, "#bytes_sent"), "192 MiB");
  await act(page, () => click(page, "Double data"));
  assert.deepEqual([await text(page, "#device-count"), await text(page, "#bytes_sent")], ["16 devices", "96 MiB"]);
  await enter(page, "Size of model", "1");
  assert.equal(await text(page, "#headline"), "Nothing moves between devices.");
  const time = await text(page, "#step_seconds");
  await act(page, () => page.getByLabel("Hardware").selectOption("tpu-v5e"));
  assert.notEqual(await text(page, "#step_seconds"), time);
  await upload(page, "huge.json", MLP.replace("[16, 32]", "[16000000000, 32]"));
  assert.match(await text(page, ".card:has(#peak_memory_bytes)"), /Does not fit/);
});

test("what is being typed outlives an answer", async (context) => {
  const page = await visit(context);
  const field = page.getByLabel("Sharding of up");
  await field.fill("None");
  await act(page, () => page.getByLabel("Double data").dispatchEvent("click"));
  assert.deepEqual([await field.inputValue(), await text(page, "#bytes_sent")], ["None", "96 MiB"]);
  await act(page, () => page.keyboard.press("Enter"));
  assert.match(await text(page, "#changes"), /up = None/);
});

test("a module's own mesh can be resized", async (context) => {
  const page = await visit(context);
  await upload(page, "model.mlir", deepModel(1));
  assert.equal(await text(page, "#bytes_sent"), "1.5 KiB");
  await act(page, () => click(page, "Halve data"));
  assert.equal(await text(page, "#bytes_sent"), "3 KiB");
});

test("tiles follow a device through a reshard", async (context) => {
  const page = await visit(context, "long_context.json");
  await page.locator("#list-filter").fill("query");
  await page.locator(".row").first().click();
  await page.locator('.chip[data-device="2"]').first().hover();
  assert.deepEqual(await texts(page, ".holders"), ["[16384:24576, :, :] on 2", "[:, 16:24, :] on 2"]);
});

test("a value shows its neighbours, and the path to its annotation", async (context) => {
  const page = await visit(context);
  await page.locator("#inputs").getByRole("button", { name: "down" }).click();
  assert.match(await text(page, ".path summary"), /^Dim 0 has model from up/);
  assert.deepEqual(await texts(page, ".hop .link"), ["down", "active", "hidden", "up"]);
  await page.locator(".users .node").click();
  assert.deepEqual(await texts(page, ".operands code:not(.sharding)"), ["active", "down"]);
  assert.match(await text(page, "#inspector h3"), /^update/);
});

test("an annotation that lost is named, with the cause", async (context) => {
  const page = await visit(context);
  await enter(page, "Sharding of down", "None, model");
  await page.locator("#inputs").getByRole("button", { name: "down" }).click();
  assert.match(await text(page, ".conflict"), /^Dim 0 did not get model from up: it is closed/);
});

test("a graph can be pasted, dropped, typed, or opened packed", async (context) => {
  const page = await visit(context);
  const dispatch = (kind) =>
    page.evaluate(
      ([kind, content]) => {
        const data = new DataTransfer();
        if (kind === "paste") data.setData("text/plain", content);
        else data.items.add(new File([content], "dropped.json"));
        const event =
          kind === "paste"
            ? new ClipboardEvent(kind, { clipboardData: data })
            : new DragEvent(kind, { dataTransfer: data });
        document.dispatchEvent(event);
      },
      [kind, MLP],
    );
  const type = async () => {
    await click(page, "Paste or edit");
    await page.locator("#editor-text").fill(MLP);
    await click(page, "Shard it");
  };
  for (const bring of [
    () => act(page, () => dispatch("paste")),
    () => act(page, () => dispatch("drop")),
    () => act(page, type),
    () => upload(page, "mlp.json.gz", gzipSync(`\uFEFF${MLP.replaceAll("\n", "\r\n")}`)),
  ]) {
    await bring();
    assert.equal(await text(page, "#bytes_sent"), "1.5 KiB");
    await act(page, () => page.getByLabel("Example").selectOption("tensor_parallel.json"));
  }
});

test("errors show their place, and a way back", async (context) => {
  const page = await visit(context);
  await enter(page, "Sharding of x", "dta");
  assert.match(await text(page, "#problem"), /dta/);
  assert.equal(await page.locator("#result.stale").count(), 1);
  await act(page, () => click(page, "Undo the change"));
  assert.equal(await text(page, "#problem"), "");
  await upload(page, "broken.mlir", deepModel(1).replace("%h0, %down0", "%typo, %down0"));
  assert.match(await text(page, "#problem .excerpt"), /^4 .*%typo/);
  assert.equal(await page.locator("#result").isVisible(), false);
});

test("names stay text", async (context) => {
  const page = await visit(context);
  const markup = "<img src=x><b id=made>&amp;";
  const request = MLP.replaceAll('"model"', `"${markup}"`).replaceAll('"y"', `"y${markup}"`);
  await upload(page, `${markup}.json`, request.replaceAll('"w2"', '"__proto__"'));
  assert.ok((await text(page, "#headline")).includes(`over ${markup} of y${markup}`));
  await enter(page, "Sharding of __proto__", "None, data");
  assert.match(await text(page, "#changes"), /__proto__ = None, data/);
  assert.equal(await page.getByLabel("Sharding of __proto__").inputValue(), "None, data");
  for (const tab of ["Values", "Memory", "Warnings", "Reshards"]) {
    await click(page, tab);
    assert.equal(await page.locator("#made, main img, aside img").count(), 0);
  }
});

test("the page's policy forbids making markup from a string", async () => {
  const { page } = await openPage(browser, daemon.url);
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
  await page.close();
});

test("a large graph draws only a screenful, and its layers are summed and edited together", async (context) => {
  const page = await visit(context);
  await upload(page, "deep.mlir", deepModel(2000));
  assert.match(await text(page, "#list"), /^all-reduce over model ×1999/);
  await click(page, "Values");
  assert.ok((await page.locator("*").count()) < 3000);
  await page.locator("#list-filter").fill("%h1999");
  assert.equal(await page.locator(".row").count(), 1);
  await page.getByLabel("Filter inputs").fill("up");
  await enter(page, "Sharding of all that match", "None");
  assert.equal(await text(page, "#bytes_sent"), "0 B");
});

test("a plan is chosen, shown at the planner's own cost, and undone", async (context) => {
  const page = await visit(context, "fully_sharded.json");
  const before = await text(page, "#step_seconds");
  const [response] = await Promise.all([
    page.waitForResponse(/v1\/plan/),
    act(page, () => click(page, "Choose for me")),
  ]);
  assert.match(await text(page, "#changes"), /^Best of \d+ plans/);
  assert.equal(await text(page, ".card:has(#step_seconds) .better"), `▼ was ${before}`);
  assert.equal(await text(page, "#step_seconds"), seconds((await response.json()).cost.step_seconds));
  await act(page, () => click(page, "Undo"));
  assert.equal(await text(page, "#step_seconds"), before);
});

test("the program can be saved", async (context) => {
  const page = await visit(context);
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, "Save program")]);
  assert.match(await readFile(await download.path(), "utf8"), /stablehlo\.all_reduce/);
});

test("a daemon with tokens asks for one", async (context) => {
  const folder = await mkdtemp(join(tmpdir(), "shardd-"));
  await writeFile(join(folder, "tokens"), "a-token-for-this-test\n");
  const guarded = await startDaemon("--token-file", join(folder, "tokens"));
  const page = await visit(context, "tensor_parallel.json", guarded.url);
  context.after(() => Promise.all([guarded.stop(), rm(folder, { recursive: true })]));
  await enter(page, "Token", "a-token-for-this-test");
  await settled(page);
  assert.equal(await text(page, "#bytes_sent"), "192 MiB");
});
