// Keeps what is typed into a form, in this tab, until it is sent.

// Returns what a form is about, which is the same on every page that has it.
function nameOf(form) {
  const subject = [...form.querySelectorAll("[type=hidden]:not([name=seen])")].map((field) => field.value);
  return `draft ${form.dataset.api ?? form.dataset.sign} ${subject}`;
}

const typable = (form) => [...form.querySelectorAll("textarea, input:not([type=hidden], [type=password])")];
const isTicked = (field) => field.type === "radio" || field.type === "checkbox";

function restoreDrafts() {
  for (const form of document.querySelectorAll("main form")) {
    const draft = JSON.parse(sessionStorage[nameOf(form)] ?? "{}");
    for (const field of typable(form).filter(({ name }) => draft[name])) {
      Object.assign(field, isTicked(field) ? { checked: field.value === draft[field.name] } : { value: draft[field.name] });
      form.closest("details")?.setAttribute("open", "");
    }
  }
}

addEventListener("DOMContentLoaded", restoreDrafts);

addEventListener("input", ({ target: { form } }) => {
  if (!form?.closest("main")) return;
  const given = typable(form).filter((field) => !isTicked(field) || field.checked);
  sessionStorage[nameOf(form)] = JSON.stringify(Object.fromEntries(given.map((field) => [field.name, field.value])));
});
