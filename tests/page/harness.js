// A real daemon on a free loopback port, and a real browser. $SHARDD names the binary, and $CHROMIUM the browser.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const PATIENCE_MILLISECONDS = 60_000;

export async function startDaemon(...flags) {
  const binary = process.env.SHARDD ?? "build/shardd";
  const child = spawn(binary, ["--port", "0", ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const [line] = await once(createInterface(child.stderr), "line");
  return {
    url: `http://127.0.0.1:${JSON.parse(line).port}/`,
    async stop() {
      child.kill();
      await exited;
    },
  };
}

export function startBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** `complaints` gathers uncaught errors, breaches of the page's policy, and requests to anywhere but the daemon. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  const complaints = [];
  page.setDefaultTimeout(PATIENCE_MILLISECONDS);
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) complaints.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) complaints.push(request.url());
  });
  await page.goto(url);
  await settled(page);
  return { page, complaints };
}

export function settled(page) {
  return page.locator('body[aria-busy="false"]').waitFor();
}

/** Does something that makes the page ask the daemon, and waits until it has drawn the whole answer. */
export async function act(page, action) {
  await Promise.all([page.waitForRequest(/v1\/(partition|plan)/), action()]);
  await settled(page);
}

export function enter(page, label, text) {
  const field = page.getByLabel(label, { exact: true }).first();
  return act(page, () => field.fill(text).then(() => field.press("Enter")));
}

export function upload(page, name, content) {
  const file = { name, mimeType: "application/octet-stream", buffer: Buffer.from(content) };
  return act(page, () => page.locator("#file").setInputFiles(file));
}
