// Import, and updates from a sheet. The server keeps nothing between steps: this holds the file and joins the parts.

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const TRIES = 3;
const REMARKS_SHOWN = 20;
const DIFFERENCES_SHOWN = 1000;
const UPDATE_ROWS = 500;
const element = (name, textContent) => Object.assign(document.createElement(name), { textContent });
const listed = (remarks) => remarks.slice(0, REMARKS_SHOWN).map((remark) => element("li", remark));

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
// `compared` holds the changes that an update would make, and how many rows need none or would fail.
let file, run, compared;

const answers = () => [...new FormData(form)];
const send = (step, parameters, body = file.content) =>
  ask(step, [["name", file.name], ...parameters], {
    method: "POST",
    headers: { "content-type": "application/octet-stream", "x-form-token": form.dataset.token },
    body,
  });

async function takeFile(chosen) {
  byId("preview").replaceChildren();
  byId("file-name").textContent = chosen.name;
  file = null;
  if (chosen.size > form.dataset.maxBytes) throw new Error(form.dataset.tooLarge);
  // A copy, so that every step sees the same file even if it is saved again meanwhile.
  file = { name: chosen.name, content: await chosen.arrayBuffer() };
  // So that choosing the same file again, once it is put right, counts as a change.
  byId("file").value = "";
}

function showDifferences(differences) {
  const table = byId("comparison").querySelector("tbody");
  for (const cells of differences.slice(0, DIFFERENCES_SHOWN - table.rows.length)) {
    table.insertRow().append(...cells.map((cell) => element("td", cell)));
  }
  table.closest("div").hidden = !table.rows.length;
}

// The button appears only once every row has been compared.
async function compare(given) {
  const [status, faults] = [byId("comparison").querySelector("[role=status]"), byId("comparison").querySelector("ul")];
  const found = { pending: [], remarks: [], unchanged: 0, failed: 0, difference_count: 0 };
  for (let step = { done: 0, rows: 1 }; step.done < step.rows; ) {
    step = await (await send("compare", [...given, ["from", step.done]])).json();
    for (const count of ["unchanged", "failed", "difference_count"]) found[count] += step[count];
    for (const list of ["pending", "remarks"]) found[list].push(...step[list]);
    status.textContent = `${number(step.done)} of ${number(step.rows)} rows compared…`;
    showDifferences(step.differences);
  }
  const links = `${number(found.pending.length)} link${found.pending.length === 1 ? "" : "s"}`;
  status.textContent = `${links} to change, ${number(found.unchanged)} unchanged, ${number(found.failed)} left out. Nothing is saved yet.`;
  byId("more-differences").hidden = found.difference_count <= DIFFERENCES_SHOWN;
  faults.replaceChildren(...listed(found.remarks));
  faults.hidden = !found.remarks.length;
  compared = found;
  if (!found.pending.length) return;
  const start = Object.assign(element("button", `Change ${links}`), { id: "start", className: "primary" });
  byId("comparison").appendChild(element("p", "")).append(start);
}

form.addEventListener("change", async ({ target }) => {
  const chosen = target.files?.[0];
  if (target.name === "expires" || (!chosen && (target.files || !file))) return;
  // Answers are about one file, read for one purpose.
  const given = answers().filter(([name]) => name === "mode" || !(chosen || target.name === "mode"));
  run = compared = null;
  byId("outcome").hidden = true;
  await busy(form, async () => {
    if (chosen) await takeFile(chosen);
    for (const id of ["start", "comparison"]) byId(id)?.remove();
    byId("preview").innerHTML = await (await send("preview", given)).text();
    if (byId("comparison")) await compare(given);
  });
  // An update's button is not focused, so that Enter cannot skip the differences.
  const next = compared ? form.querySelector(".differences:not([hidden])") : byId("start");
  (byId("answer") ?? (chosen ? next : byId(target.id)) ?? next ?? byId("file")).focus();
});

function showProgress({ done, rows }, counts) {
  Object.assign(form.querySelector("progress"), { max: rows, value: done });
  const progress = done < rows ? `${number(done)} of ${number(rows)} rows` : "Done";
  byId("tally").textContent = `${progress}: ${counts}, ${number(run.failed)} failed.`;
  byId("problems").replaceChildren(...listed(run.remarks));
}

// As many of the pending changes as one request takes.
function nextChanges() {
  let bytes = "[".length;
  const fits = (row) => (bytes += new Blob([JSON.stringify(row)]).size + 1) <= form.dataset.stepBytes;
  return run.pending.slice(0, UPDATE_ROWS).filter(fits);
}

async function updateRest() {
  while (!run.isDone) {
    // The job begins with no changes, so that a lost answer cannot leave any in another.
    const changes = run.job ? nextChanges() : [];
    const step = await (await send("update", [["job", run.job ?? ""]], JSON.stringify(changes))).json();
    run.pending.splice(0, changes.length, ...step.pending);
    for (const count of ["changed", "failed"]) run[count] += step[count];
    run.remarks.push(...step.remarks);
    Object.assign(run, { job: step.job, isDone: !run.pending.length });
    if (step.page) Object.assign(byId("job"), { href: step.page, hidden: false });
    const counts = `${number(run.changed)} changed, ${number(run.unchanged)} unchanged`;
    showProgress({ done: run.rows - run.pending.length, rows: run.rows }, counts);
    if (step.paused && step.pending.length === changes.length) throw new Error(`${step.paused} What is done is saved.`);
  }
}

async function importRest() {
  while (!run.isDone) {
    const step = await (await send("import", [...run.answers, ["from", run.done]])).json();
    for (const count of ["created", "existing", "failed"]) run[count] += step[count];
    run.parts.push(step.text);
    run.remarks.push(...step.remarks);
    Object.assign(run, { done: step.done, isDone: step.done >= step.rows });
    showProgress(step, `${number(run.created)} created, ${number(run.existing)} already there`);
    if (step.paused) throw new Error(`${step.paused} What is done is saved.`);
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!run) {
    if (!byId("start")) return;
    run = compared
      ? { ...compared, rows: compared.pending.length, changed: 0 }
      : { answers: answers(), done: 0, created: 0, existing: 0, failed: 0, remarks: [], parts: [] };
    byId("job").hidden = true;
    form.querySelector("progress").removeAttribute("value");
    byId("tally").textContent = compared ? "Changing…" : "Importing…";
    byId("problems").replaceChildren();
  }
  byId("preview").replaceChildren();
  byId("outcome").hidden = false;
  for (const id of ["continue", "result", "see-links"]) byId(id).hidden = true;
  await busy(form, compared ? updateRest : importRest);
  if (run.done) offer(byId("result"), run.parts, `${file.name.replace(/\.\w+$/, "")}-result${run.isDone ? "" : "-so-far"}.csv`);
  byId(run.isDone ? "see-links" : "continue").hidden = false;
  byId(!run.isDone ? "continue" : compared ? "see-links" : "result").focus();
});
