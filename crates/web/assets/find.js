// Searches an export's titles. The line before this one defines RECORDS.
{
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const row = ([href, name, standing, tone, title]) =>
    make("li", { className: "row" },
      make("span", { className: `badge ${tone}` }, standing.replaceAll("_", " ")),
      make("div", {}, make("a", { className: "title", href }, title), make("div", { className: "meta" }, name)));
  if (words.length > 0) {
    const hits = RECORDS.filter((record) => words.every((word) => `${record[1]} ${record[4]}`.toLowerCase().includes(word)));
    const said = `Records with those words in their title: ${hits.length}${hits.length > 100 ? ". These are the first 100" : ""}.`;
    document.getElementById("q").value = query;
    document.getElementById("hits").append(
      make("section", { className: "card" }, make("p", { className: "aside" }, said), make("ul", { className: "rows" }, ...hits.slice(0, 100).map(row))));
  }
}
