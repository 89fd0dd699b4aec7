// Usage: node speed.js MODULE
// Times what a user waits for, on a large graph. Each figure is the median of five runs.
import { openPage, settled, startBrowser, startDaemon } from "./harness.js";

const RUNS = 5;

/** Runs in the page. Milliseconds from an event to the end of the frame that shows it. */
async function timeEvent([selector, value]) {
  const target = document.querySelector(selector);
  const started = performance.now();
  if (value === undefined) target.click();
  else Object.assign(target, { value }).dispatchEvent(new Event("input"));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - started;
}

async function timeOneRun(page, path) {
  const started = performance.now();
  await Promise.all([page.waitForRequest(/v1\/partition/), page.locator("#file").setInputFiles(path)]);
  await page.waitForFunction(() => !document.querySelector("#result").hidden);
  const totals = performance.now() - started;
  await settled(page);
  return {
    "totals and reshards": totals,
    "values and reasons": performance.now() - started,
    "select a reshard": await page.evaluate(timeEvent, [".row:nth-child(2)"]),
    "list the values": await page.evaluate(timeEvent, ["#tabs :nth-child(2)"]),
    "filter the values": await page.evaluate(timeEvent, ["#list-filter", "dot"]),
  };
}

const [daemon, browser] = await Promise.all([startDaemon(), startBrowser()]);
try {
  const runs = [];
  while (runs.length < RUNS) {
    const { page } = await openPage(browser, daemon.url);
    runs.push(await timeOneRun(page, process.argv[2]));
    await page.close();
  }
  for (const name of Object.keys(runs[0])) {
    const times = runs.map((run) => run[name]).sort((left, right) => left - right);
    console.log(`${name}: ${Math.round(times[RUNS >> 1])} ms`);
  }
} finally {
  await Promise.all([browser.close(), daemon.stop()]);
}
