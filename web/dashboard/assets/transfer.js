// Import and export. The server keeps nothing between steps: this holds the file and joins the parts.

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const TRIES = 3;
const REMARKS_SHOWN = 20;

// Every step is safe to send again.
async function ask(step, parameters, options) {
  const query = new URLSearchParams(parameters);
  query.set("workspace", new URLSearchParams(location.search).get("workspace") ?? "");
  for (let tried = 1; ; tried++) {
    const response = await fetch(`/app/transfer/${step}?${query}`, options).catch(() => null);
    if (response?.redirected) throw new Error("You are signed out. Reload this page, sign in and start again: nothing is made twice.");
    if (response?.ok) return response;
    if (tried === TRIES || response?.status < 500) {
      const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
      throw new Error(page.getElementById("failure")?.textContent ?? "The server did not answer. Try again.");
    }
    await new Promise((resume) => setTimeout(resume, 1000 * tried));
  }
}

// Runs one piece of a form's work, with its controls locked and any failure shown.
async function busy(form, work) {
  const [controls, failure] = [form.querySelector("fieldset"), form.querySelector(":scope > [role=alert]")];
  const stay = (event) => event.preventDefault();
  controls.disabled = failure.hidden = true;
  addEventListener("beforeunload", stay);
  try {
    await work();
  } catch (error) {
    Object.assign(failure, { textContent: error.message, hidden: false });
  }
  controls.disabled = false;
  removeEventListener("beforeunload", stay);
}

function offer(link, parts, name) {
  URL.revokeObjectURL(link.href);
  return Object.assign(link, { href: URL.createObjectURL(new Blob(parts)), download: name, hidden: false });
}

const form = byId("import");
let file, run;

const answers = () => [...new FormData(form)];
const send = (step, parameters) =>
  ask(step, [["name", file.name], ...parameters], {
    method: "POST",
    headers: { "content-type": "application/octet-stream", "x-form-token": form.dataset.token },
    body: file.content,
  });

async function takeFile(chosen) {
  byId("preview").replaceChildren();
  byId("file-name").textContent = chosen.name;
  if (chosen.size > form.dataset.maxBytes) throw new Error(form.dataset.tooLarge);
  // A copy, so that every step sees the same file even if it is saved again meanwhile.
  file = { name: chosen.name, content: await chosen.arrayBuffer() };
  // So that choosing the same file again, once it is put right, counts as a change.
  byId("file").value = "";
}

form.addEventListener("change", async ({ target }) => {
  const chosen = target.files?.[0];
  if (target.name === "expires" || (target.files && !chosen)) return;
  const given = chosen ? [] : answers();
  run = null;
  byId("outcome").hidden = true;
  await busy(form, async () => {
    if (chosen) await takeFile(chosen);
    byId("start")?.remove();
    byId("preview").innerHTML = await (await send("preview", given)).text();
  });
  (byId("answer") ?? byId(chosen ? "start" : target.id) ?? byId("start") ?? byId("file")).focus();
});

function showProgress({ done, rows }) {
  Object.assign(form.querySelector("progress"), { max: rows, value: done });
  const counts = `${number(run.created)} created, ${number(run.existing)} already there, ${number(run.failed)} failed.`;
  byId("tally").textContent = `${done < rows ? `${number(done)} of ${number(rows)} rows` : "Done"}: ${counts}`;
  const item = (remark) => Object.assign(document.createElement("li"), { textContent: remark });
  byId("problems").replaceChildren(...run.remarks.slice(0, REMARKS_SHOWN).map(item));
}

async function importRest() {
  while (!run.isDone) {
    const step = await (await send("import", [...run.answers, ["from", run.done]])).json();
    for (const count of ["created", "existing", "failed"]) run[count] += step[count];
    run.parts.push(step.text);
    run.remarks.push(...step.remarks);
    Object.assign(run, { done: step.done, isDone: step.done >= step.rows });
    showProgress(step);
    if (step.paused) throw new Error(`${step.paused} What is done is saved.`);
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!run) {
    if (!byId("start")) return;
    run = { answers: answers(), done: 0, created: 0, existing: 0, failed: 0, remarks: [], parts: [] };
    form.querySelector("progress").removeAttribute("value");
    byId("tally").textContent = "Importing…";
    byId("problems").replaceChildren();
  }
  byId("preview").replaceChildren();
  byId("outcome").hidden = false;
  for (const id of ["continue", "result", "see-links"]) byId(id).hidden = true;
  await busy(form, importRest);
  if (run.done) offer(byId("result"), run.parts, `${file.name.replace(/\.\w+$/, "")}-result${run.isDone ? "" : "-so-far"}.csv`);
  byId(run.isDone ? "see-links" : "continue").hidden = false;
  byId(run.isDone ? "result" : "continue").focus();
});

const saver = document.createElement("a");
byId("export").addEventListener("submit", (event) => {
  event.preventDefault();
  const format = event.submitter.value;
  busy(event.target, async () => {
    const [parts, damaged] = [[], []];
    let step = { done: 0, cursor: "" };
    while (step.cursor !== null) {
      byId("exported").textContent = `${number(step.done)} read so far…`;
      step = await (await ask("export", { format, from: step.done, cursor: step.cursor })).json();
      parts.push(step.text);
      damaged.push(...step.damaged);
    }
    offer(saver, parts, `links.${format}`).click();
    byId("exported").textContent = `${number(step.done)} exported.`;
    if (damaged.length) throw new Error(`Left out, because their stored records are damaged: ${damaged.join(", ")}.`);
  });
});
