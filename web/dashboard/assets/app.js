// Conveniences for pages that work without them.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function on(type, selector, handle) {
  const delegate = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, delegate, true);
}

let toastTimer;
function toast(text) {
  one("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => one("#toast").replaceChildren(), 5000);
}

// A reload must neither repeat a notice nor post again the form that made a key or an invitation.
const here = new URL(location);
if (here.searchParams.has("done") || one("[data-shown-once]")) {
  here.searchParams.delete("done");
  history.replaceState(null, "", here);
  toast(one("#toast").textContent);
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && zone !== one(".shell")?.dataset.zone) {
  fetch(`/app/zone?${new URLSearchParams({ name: zone })}`, { method: "POST", keepalive: true }).catch(() => {});
}

// A second press is dropped while the first is on its way. The wait ends, in case the user stopped it.
let hasPosted = false;
on("submit", "form[method=post]", (form, event) => {
  if (form.ariaBusy) return event.preventDefault();
  hasPosted = true;
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 10000);
});
// Back would show the page as it was before its own form changed things. A reload could post again.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && hasPosted) location.replace(location.pathname + location.search);
});

// The browser cannot point at a field that is folded away.
on("invalid", "details input", (input) => {
  for (const fold of all("details")) fold.open ||= fold.contains(input);
});

on("click", "[data-copy]", async (button) => {
  const text = button.dataset.copy;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain HTTP there is no clipboard.
    return prompt("Copy this:", text);
  }
  toast("Copied.");
  one("use", button).setAttribute("href", "#i-check");
  setTimeout(() => one("use", button).setAttribute("href", "#i-copy"), 1500);
});

const blankRule = () => one("#blank-rule").content.firstElementChild.cloneNode(true);
const ruleActions = {
  add: () => one("[name=rule_device]", one("#rules").appendChild(blankRule())),
  split: (rule) => one("input", one(".rule-destinations", rule).appendChild(one(".rule-destination", blankRule()))),
  raise: (rule) => (rule.previousElementSibling.before(rule), one("[name=rule_device]", rule)),
  remove: (rule) => (rule.remove(), one("[data-rule=add]")),
};
on("click", "[data-rule]", (button) => ruleActions[button.dataset.rule](button.closest(".rule")).focus());

const tip = Object.assign(document.createElement("div"), { className: "tip" });
on("pointerover", "[data-tip]", (bar) => {
  const chart = bar.closest(".bars");
  tip.textContent = bar.dataset.tip;
  chart.append(tip);
  const [box, frame, half] = [bar.getBoundingClientRect(), chart.getBoundingClientRect(), tip.offsetWidth / 2];
  tip.style.left = `${Math.min(Math.max(box.x + box.width / 2 - frame.x, half), frame.width - half)}px`;
});
one(".bars")?.addEventListener("mouseleave", () => tip.remove());

const regions = new Intl.DisplayNames("en", { type: "region" });
for (const name of all("[data-country] bdi")) {
  if (/^[A-Z]{2}$/.test(name.textContent)) name.textContent = regions.of(name.textContent);
}

// While a workspace is being indexed, a request searches a few thousand links.
// Go on until the page is full, or until it is the user's turn to ask.
const SEARCH_STEPS = 25;
async function keepSearching(results) {
  const list = one("ul", results);
  for (let step = 0; step < SEARCH_STEPS; step++) {
    const next = one("[rel=next]", results);
    const found = all("[data-link]", list);
    if (!next || found.length >= results.dataset.pageSize) return;
    const label = next.textContent;
    next.textContent = "Searching…";
    const html = await fetch(next.href).then((response) => response.text(), () => "");
    const further = one("#results", new DOMParser().parseFromString(html, "text/html"));
    next.textContent = label;
    if (!further) return;
    if (found.length) list.append(...all("[data-link]", further));
    else list.replaceChildren(...one("ul", further).children);
    next.replaceWith(...all("[rel=next]", further));
  }
}
if (one("#results")) keepSearching(one("#results"));

function showSelection() {
  const [boxes, ticked] = [all("[form=bulk]").length, all("[form=bulk]:checked").length];
  Object.assign(one("#tick-page"), { checked: ticked === boxes, indeterminate: ticked > 0 && ticked < boxes });
  Object.assign(one("#bulk [value=selected]"), { disabled: !ticked, textContent: `Change ${ticked || ""} selected` });
}
on("change", "[form=bulk]", showSelection);
on("change", "#tick-page", ({ checked }) => {
  for (const box of all("[form=bulk]")) box.checked = checked;
  showSelection();
});
// By then the browser has put back the ticks of an earlier visit.
if (one("#bulk")) addEventListener("pageshow", showSelection);

// Only the figures are replaced, so that an open dialog and the focus stay where they are.
async function followJob(progress) {
  await new Promise((resume) => setTimeout(resume, 1000));
  const response = await fetch(location.href).catch(() => null);
  if (!response || response.status >= 429) return followJob(progress);
  const latest = one("[data-running]", new DOMParser().parseFromString(await response.text(), "text/html"));
  if (!latest) return location.replace(location.href.split("#")[0]);
  progress.replaceChildren(...latest.children);
  followJob(progress);
}
if (one("[data-running]")) followJob(one("[data-running]"));
