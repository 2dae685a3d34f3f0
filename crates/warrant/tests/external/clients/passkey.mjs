// Enrols a passkey on Chromium's virtual authenticator, and decides with it.

import assert from "node:assert/strict";

import { audit, rest, warrant, withPage } from "./browser.mjs";

const [intent] = rest;

await withPage(async (page) => {
  const session = await page.context().newCDPSession(page);
  await session.send("WebAuthn.enable");
  const options = { protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
  const { authenticatorId } = await session.send("WebAuthn.addVirtualAuthenticator", { options });
  const press = (name) => page.getByRole("button", { name }).click();
  const recorded = (what) => page.getByRole("status").getByText(what).waitFor();

  const request = warrant("add", "request", "Which scale?", "--options", "log", "--options", "linear").id;
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("link", { name: "Review" }).click();
  await page.getByRole("heading", { name: "Review" }).waitFor();
  await page.getByLabel("Whose it is").fill("Ada's laptop");
  await press("Make a passkey");
  await recorded("is enrolled");
  await audit(page, "packet");
  await page.getByLabel("Reason").fill("Neither");
  await press("Reject");
  await recorded("Rejected");
  assert.equal(warrant("show", request).standing, "rejected");

  warrant("intent", "revise", intent, "--detail", "And the code", "--why", "wider");
  await page.getByRole("status").getByText("has changed").waitFor();
  await press("Approve with a passkey");
  await page.getByText("changed while you were reviewing").waitFor();
  await page.reload();
  await page.getByText("And the code").waitFor();

  await session.send("WebAuthn.setResponseOverrideBits", { authenticatorId, isBadUV: true });
  await press("Approve with a passkey");
  await page.getByText("nothing was signed").waitFor();
  assert.equal(warrant("show", intent).standing, "needs_approval");
  await session.send("WebAuthn.setResponseOverrideBits", { authenticatorId });
  await press("Approve with a passkey");
  await page.getByText("Nothing waits for you").waitFor();
  await page.getByRole("link", { name: "Keys" }).click();
  await page.getByText("a passkey for localhost").waitFor();
  await audit(page, "keys");
});
