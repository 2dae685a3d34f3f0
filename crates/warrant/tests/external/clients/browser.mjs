// Starts Chromium for a test, and holds a page to what every page must be.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core";
import { chromium } from "playwright-core";

export const [binary, url, ...rest] = process.argv.slice(2);

export function warrant(...words) {
  return JSON.parse(execFileSync(binary, ["--json", ...words], { encoding: "utf8" }));
}

/** Runs a test on a page, which may raise no error and ask nothing of another origin. */
export async function withPage(test) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && !/status of 4\d\d/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
    await page.goto(url);
    await test(page);
    assert.deepEqual(faults, []);
    console.log("all held");
  } finally {
    await browser.close();
  }
}

/** Checks a page at a desk in light, and on a phone in dark. */
export async function audit(page, name) {
  await page.evaluate(`window.axe ? 0 : (() => { ${axe.source} })()`);
  for (const [width, colorScheme] of [[375, "dark"], [1280, "light"]]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const folder = process.env.WARRANT_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${width}.png`, fullPage: true });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), [], `${name} at ${width}`);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than ${width}`);
  }
}
