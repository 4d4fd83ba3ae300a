// Exports the links that its form's address asks for. A request holds one step, and this joins the parts.

const form = document.getElementById("export");
const [controls, status] = [form.querySelector("fieldset"), form.querySelector("[role=status]")];
const saver = document.createElement("a");

async function fetchStep(parameters) {
  const address = new URL(form.action);
  // With no status at all, an export would add the deleted links that the list leaves out.
  const query = { status: "not_deleted", ...parameters };
  for (const name in query) if (!address.searchParams.has(name)) address.searchParams.set(name, query[name]);
  const response = await fetch(address).catch(() => null);
  if (response?.redirected) throw new Error("You are signed out. Reload this page.");
  if (response?.ok) return response.json();
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  throw new Error(page.getElementById("failure")?.textContent ?? "The server did not answer. Try again.");
}

async function save(format) {
  const [parts, damaged] = [[], []];
  let step = { done: 0, cursor: "" };
  while (step.cursor !== null) {
    status.textContent = `${step.done.toLocaleString("en")} read so far…`;
    step = await fetchStep({ format, from: step.done, cursor: step.cursor });
    parts.push(step.text);
    damaged.push(...step.damaged);
  }
  URL.revokeObjectURL(saver.href);
  Object.assign(saver, { href: URL.createObjectURL(new Blob(parts)), download: `links.${format}` }).click();
  const leftOut = damaged.length ? ` Left out, because their stored records are damaged: ${damaged.join(", ")}.` : "";
  return `${step.done.toLocaleString("en")} exported.${leftOut}`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  controls.disabled = true;
  status.textContent = await save(event.submitter.value).catch((error) => error.message);
  controls.disabled = false;
  event.submitter.focus();
});
