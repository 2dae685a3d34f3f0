// Fetches pages with the token, and keeps the one that is shown up to date.
"use strict";

const POLL_MILLIS = 1500;
const live = { tag: null, turn: 0, held: 0, isStale: false };

// The token moves from the address to this origin's storage, which no other port can read.
{
  const url = new URL(location);
  if (url.searchParams.has("token")) {
    localStorage.token = url.searchParams.get("token");
    url.searchParams.delete("token");
    history.replaceState(null, "", url);
  }
  document.documentElement.classList.toggle("entering", Boolean(localStorage.token));
}

function ask(url, options = {}) {
  return fetch(url, { ...options, headers: { ...options.headers, authorization: `Bearer ${localStorage.token}` } });
}

function announce(message = "", { passes = false } = {}) {
  const status = document.getElementById("status");
  if (status.textContent !== message) status.textContent = message;
  live.held = passes ? Date.now() + 5000 : 0;
}

// Whether replacing the page would interrupt the user.
function isBusy() {
  return Boolean(document.activeElement?.matches("textarea, input:not(#q, [type=radio])") || document.querySelector("form[aria-busy]")) || !getSelection().isCollapsed;
}

// Shows a document's page. If it is the same page, what is open, scrolled and focused stays so.
function show(next, isSame) {
  const kept = [...document.querySelectorAll("details[id], .scroll")].map(({ id, open, scrollLeft }) => ({ id, open, scrollLeft }));
  const key = (one) => [one.tagName, one.id || one.parentElement?.id, one.getAttribute("href"), one.name].join();
  const focused = key(document.activeElement);
  const outputs = new Map([...document.querySelectorAll("output")].map((output) => [nameOf(output.form), output]));
  const query = document.getElementById("q");
  const typed = query && query.value !== query.defaultValue && query.value;
  document.getElementById("page").replaceWith(next.getElementById("page"));
  document.title = next.title;
  document.documentElement.classList.remove("entering");
  dress();
  restoreDrafts();
  if (!isSame) return;
  if (typed) document.getElementById("q").value = typed;
  for (const output of document.querySelectorAll("output")) output.replaceWith(outputs.get(nameOf(output.form)) ?? output);
  for (const state of kept) Object.assign(document.getElementById(state.id) ?? {}, state);
  [...document.querySelectorAll("a, button, summary, [tabindex], #q")].find((one) => key(one) === focused)?.focus({ preventScroll: true });
}

// Loads this address. A poll gives way to the user, and never changes a packet that is being read.
async function load({ isPoll = false } = {}) {
  const turn = isPoll ? live.turn : ++live.turn;
  const reply = await ask(location.href, { headers: isPoll && live.tag ? { "if-none-match": live.tag } : {} });
  const isPage = reply.headers.get("content-type")?.startsWith("text/html");
  const next = isPage && new DOMParser().parseFromString(await reply.text(), "text/html");
  if (turn !== live.turn) return;
  if (!isPage && reply.status !== 304) throw new Error((await reply.json()).error);
  if (isPoll && reply.status === 401) return announce("This page's token has ended. Open the address that the server printed last.");
  if (isPoll && next && isBusy()) return live.tag ? announce("This page will be updated once you stop typing or selecting.") : undefined;
  const [read, drawn] = [document, next || document].map((page) => page.querySelector("[data-seen]"));
  const isStale = isPoll && read && drawn && read.dataset.seen !== drawn.dataset.seen;
  if (isStale) announce("What you are reviewing has changed. Reload to see it.");
  else if (!isPoll || (Date.now() > live.held && !live.isStale)) announce();
  if (!next) return;
  if (isStale) drawn.replaceWith(read.cloneNode(true));
  Object.assign(live, { tag: reply.headers.get("etag"), isStale });
  show(next, isPoll);
}

function lost(error) {
  document.documentElement.classList.remove("entering");
  announce(error instanceof TypeError ? "The server is away, so this page is not up to date." : `Not up to date: ${error.message}.`);
}

async function poll() {
  const began = Date.now();
  if (!document.hidden && !document.getElementById("door")) await load({ isPoll: true }).catch(lost);
  setTimeout(poll, Math.min(Math.max(POLL_MILLIS, 10 * (Date.now() - began)), 30_000));
}

addEventListener("DOMContentLoaded", async () => {
  if (document.getElementById("door") && localStorage.token) {
    await load().catch(lost);
    if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  }
  document.documentElement.classList.remove("entering");
  setTimeout(poll, POLL_MILLIS);
});

// Without this API, a link loads the door, which then fetches its page.
window.navigation?.addEventListener("navigate", (event) => {
  if (!event.canIntercept || event.hashChange || event.navigationType === "reload" || new URL(event.destination.url).searchParams.has("token")) return;
  event.intercept({
    focusReset: "manual",
    handler: () => load().then(() => document.querySelector("main").focus({ preventScroll: true }), lost),
  });
});
