// What every page does, served or exported.
"use strict";

// Shows times in the reader's zone, and sets the styles that formulas could not carry as attributes.
function dress() {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
  for (const part of document.querySelectorAll("math [data-style]")) part.style.cssText = part.dataset.style;
}

addEventListener("DOMContentLoaded", dress);

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
  event.preventDefault();
  document.getElementById("q")?.select();
  document.getElementById("q")?.focus();
});
