// Awkward text stays text, the page follows the ledger, and its forms answer drift and feedback.

import assert from "node:assert/strict";

import { audit, url, warrant, withPage } from "./browser.mjs";

const TEXTS = ["---", "no", "1e3", "氢原子的基态", "<script>document.title='run'</script>", "<img src=x onerror=alert(1)>", "# What fell?", "\"><b>bold</b>"];

await withPage(async (page) => {
  const open = async (path) => {
    await page.goto(new URL(path, url).href);
    await page.waitForSelector("#main");
  };
  assert.ok(!page.url().includes("token"), "the token leaves the address");
  await page.getByRole("link", { name: "Jobs" }).focus();
  const intent = warrant("intent", "add", "Ship it").id;
  await page.getByRole("link", { name: "Ship it" }).waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "Jobs", "an update keeps the focus");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Held back" }).waitFor();
  await page.goBack();
  await page.getByRole("heading", { name: "What is the goal?" }).waitFor();

  for (const text of [...TEXTS, "\u001b[2Jgone"]) {
    const id = warrant("claim", "add", "--in", intent, `--scope=${text}`, "--", text).id;
    const shown = text.replace("\u001b", "\\u{1b}");
    await open(`/records/${id}`);
    assert.deepEqual([await page.textContent("h1"), await page.textContent("dd .prose")], [shown, shown]);
    await open(`/review/${id}`);
    assert.equal(await page.textContent(".signed dd"), shown);
  }
  await open("/list/claim");
  assert.deepEqual((await page.locator(".title").allTextContents()).slice(1).toReversed(), TEXTS);
  const long = warrant("claim", "add", `${TEXTS.join("\n\n")}\n\n$$\\color{red}\\int_0^1 x\\,dx$$ ![a](https://example.com/a.png) [b](javascript:alert(1))`).id;
  await open(`/records/${long}`);
  assert.equal(await page.locator(".statement :is(h1, h2, h3, script, img, b, a)").count(), 0);
  assert.equal(await page.locator(".statement mi").first().evaluate((x) => getComputedStyle(x).color), "rgb(255, 0, 0)");
  await audit(page, "text");

  await open(`/records/${intent}`);
  await page.getByText("Give feedback").click();
  await page.getByRole("textbox").fill("CSV is enough");
  warrant("claim", "add", "It ships", "--for", intent);
  warrant("job", "done", warrant("job", "add", "Build it", "--for", intent).id);
  await page.getByRole("heading").first().click();
  await page.getByRole("link", { name: "Build it" }).first().waitFor();
  await page.reload();
  await page.getByRole("button", { name: "Record it" }).click();
  await page.getByRole("status").getByText("feedback").waitFor();

  await open("/inbox");
  for (const summary of await page.locator("summary").all()) await summary.click();
  await audit(page, "answers");
  await page.getByLabel("Your answer").fill("XML has no users");
  await page.getByLabel("Why").fill("It is checked by hand");
  await page.getByRole("button", { name: "Acknowledge" }).click();
  await page.getByRole("status").getByText("Acknowledged").waitFor();
  await page.getByLabel("A new title for the intent").fill("Ship CSV");
  await page.getByRole("button", { name: "Record it" }).click();
  await page.getByRole("status").getByText("is answered").waitFor();
  assert.deepEqual([warrant("show", intent).title, warrant("feedback", "list")], ["Ship CSV", []]);
  await open(`/records/${intent}`);
  assert.deepEqual([await page.textContent("del"), await page.textContent("ins")], ["it", "CSV"]);

  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await page.getByLabel("Token").fill(warrant("token", "create", "reader").token);
  await audit(page, "door");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Ship CSV" }).waitFor();
  assert.equal(await page.getByText("Give feedback").count(), 0);
});
