// Sends forms to the API, and has a passkey sign those that need it.

const encode = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
const random = () => crypto.getRandomValues(new Uint8Array(32));

// Returns a form's fields that are not blank, nested by the dots in their names. One that ends in `#` is a number.
function fieldsOf(form, submitter) {
  const fields = {};
  for (const [name, value] of new FormData(form, submitter)) {
    if (value.trim() === "") continue;
    const path = name.replace(/#$/, "").split(".");
    const inner = path.slice(0, -1).reduce((outer, key, at) => (outer[key] ??= /^\d/.test(path[at + 1]) ? [] : {}), fields);
    inner[path.at(-1)] = form.elements[name]?.type === "checkbox" || (name.endsWith("#") ? Number(value) : value);
  }
  return fields;
}

async function post(operation, body) {
  const reply = await ask(`/api/${operation}`, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
  const answer = await reply.json();
  if (reply.status === 401) throw new Error("this page's token has ended; open the address that the server printed last");
  if (!reply.ok) throw new Error(`${answer.error}; ${answer.hint}`);
  return answer;
}

async function makePasskey({ site, project }, name) {
  const made = await navigator.credentials.create({ publicKey: {
    rp: { id: site, name: "Warrant" },
    user: { id: random(), name: `${name} (${project})`, displayName: `${name} (${project})` },
    challenge: random(),
    pubKeyCredParams: [{ type: "public-key", alg: -7 }],
    authenticatorSelection: { residentKey: "preferred", userVerification: "required" },
  } });
  return { name, credential: made.id, der: encode(made.response.getPublicKey()) };
}

async function answerTo({ challenge, credentials, salt }, site) {
  const allowCredentials = credentials.map((id) => ({ type: "public-key", id: decode(id) }));
  const { id, response } = await navigator.credentials.get({ publicKey: { rpId: site, challenge: decode(challenge), allowCredentials, userVerification: "required" } });
  return { salt, credential: id, authenticator_data: encode(response.authenticatorData), client_data: encode(response.clientDataJSON), signature: encode(response.signature) };
}

async function sign(form, fields) {
  const { sign: kind, site } = form.dataset;
  if (location.hostname !== site) throw new Error(`passkeys for this server work only at the name ${site}; open the page there`);
  const act = { [kind]: kind === "create" ? await makePasskey(form.dataset, fields.name) : fields };
  let step = await post("sign", { act });
  const { command } = step;
  try {
    // What a revocation keeps depends on who signs it, so a second challenge may follow the first.
    for (let tries = 0; step.challenge && tries < 2; tries++) {
      if (step.warning && !confirm(step.warning)) break;
      step = await post("sign", { act, answer: await answerTo(step, site) });
    }
    if (!step.signed) throw new Error(command ? "only an enrolled key can enrol it" : "nothing was signed");
    return step.signed;
  } catch (error) {
    throw Object.assign(error, { command });
  }
}

async function submit(form, submitter) {
  const fields = fieldsOf(form, submitter);
  if ("door" in form.dataset) {
    localStorage.token = fields.token.trim();
    await load();
    document.querySelector("#door output")?.append("That token is wrong, or was revoked.");
    return;
  }
  const receipt = await (form.dataset.sign ? sign(form, fields) : post(form.dataset.api, fields));
  sessionStorage.removeItem(nameOf(form));
  if (form.dataset.then && !location.pathname.startsWith(form.dataset.then)) history.pushState(null, "", form.dataset.then);
  await load();
  document.querySelector("main").focus({ preventScroll: !form.dataset.then });
  const standing = form.dataset.sign && receipt.subject_standing ? ` It stands as ${receipt.subject_standing.replaceAll("_", " ")}.` : "";
  announce(submitter.dataset.done + standing, { passes: true });
}

addEventListener("submit", async (event) => {
  const form = event.target;
  const output = form.querySelector("output");
  if (!output) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  output.replaceChildren();
  try {
    await submit(form, event.submitter);
  } catch (error) {
    const said = { NotAllowedError: "no passkey answered, so nothing was signed", TypeError: "the server is away" }[error.name] ?? error.message;
    output.append(`${said.replace(/^[a-z](?!-)/, (first) => first.toUpperCase())}.`);
    if (error.command) {
      output.append(" Whoever holds an enrolled key can run this in their own terminal:", Object.assign(document.createElement("code"), { textContent: error.command }));
    }
  }
  form.ariaBusy = null;
});
