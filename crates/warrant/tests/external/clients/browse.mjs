// Follows links to one page of each sort, audits each, and looks for some texts on the way.

import assert from "node:assert/strict";

import { audit, rest, url, withPage } from "./browser.mjs";

const [name, ...texts] = rest;

await withPage(async (page) => {
  const start = page.url();
  const pending = new Map([["overview", start]]);
  let all = "";
  for (const [sort, address] of pending) {
    await page.goto(address);
    await page.waitForSelector("#main");
    assert.doesNotMatch(await page.title(), /^Nothing to show|cannot be read/, address);
    all += await page.content();
    if (sort === "overview") {
      const bottom = await page.locator(".overview > .card").nth(3).evaluate((card) => card.getBoundingClientRect().bottom);
      assert.ok(bottom <= 800, `the four questions end at ${bottom}`);
    }
    await audit(page, `${name}-${sort}`);
    // A sort is a view, whether it names a record, and for a record how that stands.
    const links = await page.$$eval("#page a", (anchors) => anchors.map((a) => [a.href, a.closest(".row")?.querySelector(".badge")?.textContent]));
    for (const [href, standing] of links.filter(([href]) => !href.includes("#") && new URL(href).origin === new URL(url).origin)) {
      const [view, id] = url.startsWith("file:") ? href.split("/").at(-1).split(/[_.]/) : new URL(href).pathname.slice(1).split("/");
      const isShown = /^(suspect|active|supported|ready|done|failed)$/.test(standing);
      const next = view === "records" ? isShown && `record-${id[0]}-${standing}` : `${view || "overview"}${id && id !== "html" ? "-one" : ""}`;
      if (next && !pending.has(next) && next !== "index") pending.set(next, href);
    }
  }
  for (const text of texts) assert.ok(all.includes(text), `no page has ${text}`);

  await page.goto(start);
  await page.waitForSelector("#main");
  const word = (await page.locator(".title").allTextContents())[0]?.match(/[A-Za-z]{5,}/)[0];
  await page.keyboard.press("/");
  await page.keyboard.type(word ?? "nothing");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Search" }).waitFor();
  assert.equal((await page.locator(".title").count()) > 0, Boolean(word));
  await audit(page, `${name}-search`);
});
