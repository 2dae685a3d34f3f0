// Parses and draws a flowchart with Mermaid itself, and prints what is in the picture.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

const { window } = new JSDOM("");
Object.assign(globalThis, { window, document: window.document, CSSStyleSheet: window.CSSStyleSheet });
// jsdom lays nothing out, so every shape is given one size.
window.SVGElement.prototype.getBBox = () => ({ x: 0, y: 0, width: 50, height: 20 });
const { default: mermaid } = await import("mermaid");

const chart = readFileSync(process.argv[2], "utf8");
await mermaid.parse(chart);
const picture = JSDOM.fragment((await mermaid.render("chart", chart)).svg);
const labels = [...picture.querySelectorAll(".node")].map((node) => node.textContent);
console.log(JSON.stringify({ labels, edges: picture.querySelectorAll(".flowchart-link").length }));
