// Which device holds which tile of a tensor.
/** @import { Axis, Mesh, Sharding } from "./types.js" */
import { axisName } from "./sharding.js";

/** @typedef {{stride: number, size: number}} Digit An axis, as one digit of a device's position in the mesh. */

/** @param {number[]} numbers */
export function product(numbers) {
  return numbers.reduce((total, number) => total * number, 1);
}

/** @param {Mesh} mesh */
export function deviceCount(mesh) {
  return product(mesh.axes.map(({ size }) => size));
}

/**
 * @param {Mesh} mesh
 * @param {Axis} axis
 * @returns {Digit}
 */
function digitOf(mesh, axis) {
  const index = mesh.axes.findIndex(({ name }) => name === axisName(axis));
  const [whole = 1, ...minor] = mesh.axes.slice(index).map(({ size }) => size);
  if (typeof axis === "string") return { stride: product(minor), size: whole };
  return { stride: (product(minor) * whole) / (axis.pre_size * axis.size), size: axis.size };
}

/**
 * @param {Digit[]} digits
 * @param {number} position
 */
function indexAlong(digits, position) {
  return digits.reduce((index, { stride, size }) => index * size + (Math.floor(position / stride) % size), 0);
}

/** A tensor's tiles as a grid. Its first dimensions run down the rows, and the rest along the columns. */
export class Layout {
  /**
   * @param {number[]} shape
   * @param {Sharding} sharding
   * @param {Mesh} mesh
   * @param {number} firstColumnDim
   */
  constructor(shape, sharding, mesh, firstColumnDim) {
    this.shape = shape;
    this.mesh = mesh;
    this.digits = sharding.dims.map((axes) => axes.map((axis) => digitOf(mesh, axis)));
    this.allDigits = this.digits.flat();
    this.counts = this.digits.map((digits) => product(digits.map(({ size }) => size)));
    this.rows = product(this.counts.slice(0, firstColumnDim));
    this.columns = product(this.counts.slice(firstColumnDim));
    this.copies = deviceCount(mesh) / (this.rows * this.columns);
  }

  /** @param {number} device @returns {number} Its tile in row-major order, or -1 if it is not in the mesh. */
  tileOf(device) {
    const position = this.mesh.device_ids?.indexOf(device) ?? device;
    const isInMesh = position >= 0 && position < deviceCount(this.mesh);
    return isInMesh ? indexAlong(this.allDigits, position) : -1;
  }

  /** @param {number} tile */
  devicesOf(tile) {
    const devices = [];
    for (let position = 0, count = deviceCount(this.mesh); position < count; position++)
      if (indexAlong(this.allDigits, position) === tile) devices.push(this.mesh.device_ids?.[position] ?? position);
    return devices;
  }

  /** @param {number} tile @returns {string} Its elements as a NumPy index, padding left out. */
  sliceOf(tile) {
    const ranges = this.counts.map((count, dim) => {
      const size = this.shape[dim] ?? 0;
      const width = Math.ceil(size / count);
      const start = (Math.floor(tile / product(this.counts.slice(dim + 1))) % count) * width;
      return count === 1 ? ":" : `${Math.min(start, size)}:${Math.min(start + width, size)}`;
    });
    return `[${ranges.join(", ")}]`;
  }
}

/**
 * Where to fold the dimensions into rows and columns, so that any of these shardings shows both ways if it can.
 * @param {Sharding[]} shardings
 */
export function chooseFirstColumnDim(shardings) {
  const dims = shardings[0]?.dims.map((_, dim) => dim) ?? [];
  const sharded = dims.filter((dim) => shardings.some((sharding) => sharding.dims[dim]?.length));
  return sharded.length > 1 ? (sharded.at(-1) ?? 1) : Math.max(1, dims.length - 1);
}
