// The picture of a tensor's tiles, before and after each step of a reshard. One device is followed through all.
/** @import { Mesh, Sharding } from "./types.js" */
import { fill, html, note, svg } from "./dom.js";
import { counted } from "./format.js";
import { Layout, chooseFirstColumnDim, deviceCount } from "./layout.js";
import { shardingView } from "./sharding.js";

const SIDE = 160;
const CHIP = 18;
const MOST_CHIPS = 64;
const MOST_LISTED = 8;
const FINEST_GRID = 2;
const GOLDEN_ANGLE = 137.5;

/** @typedef {{sharding: Sharding | undefined, arrow?: Node}} Stage `arrow` tells how the stage is reached. */

/** @param {Layout} layout @param {number} tile */
function tileBox({ rows, columns }, tile) {
  const [width, height] = [SIDE / columns, SIDE / rows];
  return { x: (tile % columns) * width, y: Math.floor(tile / columns) * height, width, height };
}

/** @param {Layout} layout */
function gridLines({ rows, columns }) {
  const offsets = (/** @type {number} */ count) =>
    SIDE / count < FINEST_GRID ? [] : Array.from({ length: count - 1 }, (_, line) => ((line + 1) * SIDE) / count);
  const lines = [...offsets(rows).map((y) => `M0 ${y}H${SIDE}`), ...offsets(columns).map((x) => `M${x} 0V${SIDE}`)];
  return svg("path", { class: "grid", d: lines.join("") });
}

/** A numbered chip for each device, in its tile, if they all fit. @param {Layout} layout */
function deviceChips(layout) {
  const { width, height } = tileBox(layout, 0);
  const across = Math.min(Math.floor(width / CHIP), layout.copies, Math.max(4, Math.ceil(Math.sqrt(layout.copies))));
  const down = Math.ceil(layout.copies / across);
  if (deviceCount(layout.mesh) > MOST_CHIPS || down * CHIP > height) return [];
  return Array.from({ length: layout.rows * layout.columns }).flatMap((_, tile) => {
    const box = tileBox(layout, tile);
    return layout.devicesOf(tile).map((device, copy) => {
      const x = box.x + width / 2 + ((copy % across) - (across - 1) / 2) * CHIP;
      const y = box.y + height / 2 + (Math.floor(copy / across) - (down - 1) / 2) * CHIP;
      return svg(
        "g",
        {
          class: "chip",
          "data-device": device,
          "--hue": 220 + device * GOLDEN_ANGLE,
          transform: `translate(${x} ${y})`,
        },
        svg("circle", { r: CHIP / 2 - 1 }),
        svg("text", {}, String(device)),
      );
    });
  });
}

/** @param {Layout} layout @param {Sharding} sharding @param {number} tile */
function describeTile(layout, sharding, tile) {
  if (tile < 0) return "not on this device";
  const devices = layout.devicesOf(tile);
  const rest = devices.length > MOST_LISTED ? ` and ${counted(devices.length - MOST_LISTED, "other")}` : "";
  const what = `${sharding.unreduced ? "terms of " : ""}${layout.sliceOf(tile)}`;
  return `${what} on ${devices.slice(0, MOST_LISTED).join(", ")}${rest}`;
}

/** @param {Layout} layout @param {SVGSVGElement} picture @param {PointerEvent} event */
function deviceUnder(layout, picture, event) {
  const chip = event.target instanceof Element && event.target.closest(".chip");
  if (chip) return Number(chip.getAttribute("data-device"));
  const { left, top, width, height } = picture.getBoundingClientRect();
  const cell = (/** @type {number} */ fraction, /** @type {number} */ count) =>
    Math.max(0, Math.min(count - 1, Math.floor(fraction * count)));
  const row = cell((event.clientY - top) / height, layout.rows);
  return layout.devicesOf(row * layout.columns + cell((event.clientX - left) / width, layout.columns))[0] ?? 0;
}

/**
 * @param {Layout} layout
 * @param {Sharding} sharding
 * @param {Map<string, Mesh>} meshes
 * @param {(device: number) => void} follow
 */
function tileFigure(layout, sharding, meshes, follow) {
  const held = svg("g");
  const holders = html("span", { class: "note holders" });
  const picture = svg(
    "svg",
    { class: sharding.unreduced ? "tiles pending" : "tiles", width: SIDE, height: SIDE, "aria-hidden": true },
    held,
    gridLines(layout),
    ...deviceChips(layout),
  );
  picture.addEventListener("pointermove", (event) => follow(deviceUnder(layout, picture, event)));
  return {
    element: html("figure", {}, picture, html("figcaption", {}, shardingView(sharding, meshes), holders)),
    show(/** @type {number} */ device) {
      const tile = layout.tileOf(device);
      fill(held, tile >= 0 && svg("rect", { class: "held", ...tileBox(layout, tile) }));
      holders.textContent = describeTile(layout, sharding, tile);
    },
  };
}

/**
 * @param {number[]} shape
 * @param {Stage[]} stages
 * @param {Map<string, Mesh>} meshes
 */
export function tilesView(shape, stages, meshes) {
  const firstColumnDim = chooseFirstColumnDim(stages.flatMap(({ sharding }) => sharding ?? []));
  const figures = stages.map(({ sharding }) => {
    const mesh = sharding && meshes.get(sharding.mesh);
    return mesh && tileFigure(new Layout(shape, sharding, mesh, firstColumnDim), sharding, meshes, follow);
  });
  /** @type {HTMLInputElement} */
  const picker = html("input", { type: "number", min: 0, input: () => follow(Math.floor(picker.valueAsNumber) || 0) });
  let followed = -1;
  function follow(/** @type {number} */ device) {
    if (device === followed) return;
    followed = device;
    picker.valueAsNumber = device;
    for (const figure of figures) figure?.show(device);
  }
  follow(0);
  const strip = stages.map(({ arrow }, index) =>
    html("div", { class: "stage" }, arrow && html("div", { class: "arrow" }, arrow), figures[index]?.element),
  );
  return html(
    "div",
    {},
    html("div", { class: "strip" }, ...strip),
    html("label", { class: "follow" }, note("The shaded tile is on device "), picker, note(" (or point at one)")),
  );
}
