// Keys, small editors, and keeping one's place after an action. The templates opt in with data- attributes.
"use strict";

const items = [...document.querySelectorAll("[data-item]")];
const currentItem = () => document.activeElement.closest("[data-item]");

// The screens lie under a secret root. It is kept for this port alone, so that an address typed without it still works.
const root = document.documentElement.dataset.root;
const address = new URL(location);
const followsAction = address.searchParams.has("notice");
if (root) localStorage.root = root;
const lacksRoot = localStorage.root && !/^\/[0-9a-f]{16}(\/|$)/.test(address.pathname);
if (lacksRoot) address.pathname = localStorage.root + address.pathname;
// The token must not stay in the history, and a notice is shown only once.
address.searchParams.delete("token");
address.searchParams.delete("notice");
if (lacksRoot && !root) location.replace(address);
else history.replaceState(null, "", address);

const place = JSON.parse(sessionStorage.getItem("place"));
sessionStorage.removeItem("place");
if (followsAction && place?.path === location.pathname) returnTo(place);

document.addEventListener("submit", ({ target: form }) => {
  const item = form.closest("[data-item]");
  const at = items.indexOf(item);
  const fields = document.querySelectorAll(".wording:not([hidden]) textarea");
  const next = {
    path: location.pathname,
    top: scrollY,
    item: form.closest(".notice") ? place?.item : item?.dataset.item, // Undo returns to the item that it is about.
    neighbour: item && !form.id ? (items[at + 1] ?? items[at - 1])?.dataset.item : null,
    form: form.id,
    drafts: [...fields].map((field) => [field.form.id, field.value, field.form.elements.kind?.value]),
  };
  sessionStorage.setItem("place", JSON.stringify(next));
});

// If the server has ended, sending a form would put the browser's error page in place of what was typed.
document.addEventListener("submit", async (event) => {
  if (!event.target.matches(".wording")) return;
  event.preventDefault();
  const answer = await fetch("./search", { method: "HEAD" }).catch(() => null);
  if (answer && answer.status !== 401) {
    event.target.submit();
  } else {
    document.querySelector(".notice")?.remove();
    document.body.append(document.getElementById("ended").content.cloneNode(true));
  }
});

// The second click of a double click may land on the next screen, where another item has taken the place.
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
}
document.addEventListener("mousedown", ignoreSecondClick);
document.addEventListener("click", ignoreSecondClick);

document.addEventListener("click", ({ target, defaultPrevented }) => {
  if (defaultPrevented) return;
  if (target.dataset.opens) {
    toggle(document.getElementById(target.dataset.opens));
  } else if ("closesNotice" in target.dataset) {
    target.parentElement.remove();
  }
});

// What is typed must be tried before it can be put into force.
document.addEventListener("input", ({ target }) => {
  const button = target.dataset.disables && document.getElementById(target.dataset.disables);
  if (button) button.disabled = target.value !== target.defaultValue;
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, select, textarea")) {
    if (key === "Escape") leaveField(target);
    if (key === "Enter" && target.matches("textarea") && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      target.form.requestSubmit();
    }
    return;
  }
  if (key === "j" || key === "k") {
    const next = items.indexOf(currentItem()) + (key === "j" ? 1 : -1);
    items[Math.max(next, 0)]?.focus();
  } else if (key === "/") {
    const field = document.querySelector("[type=search]");
    if (field) field.focus();
    else location.assign("./search");
  } else {
    const control = event.repeat ? null : controlFor(key, target);
    if (!control) return;
    control.click();
  }
  event.preventDefault();
});

// Select the item that was acted on or, if the action took it away, its neighbour. Put back all text that is not saved.
function returnTo(place) {
  const refusal = document.querySelector(".refusal");
  const find = (id) => items.find((item) => id && item.dataset.item === id);
  scrollTo(0, place.top);
  const drafts = place.drafts.filter(([id]) => refusal || id !== place.form);
  for (const [id, text, kind] of drafts) {
    const editor = document.getElementById(id);
    const field = editor?.querySelector("textarea") ?? document.createElement("textarea");
    field.value = text;
    if (editor && kind) editor.elements.kind.value = kind;
    if (editor) {
      toggle(editor);
    } else {
      const label = document.createElement("label");
      label.append("\nWhat you typed:", field);
      document.querySelector(".notice p").append(label);
    }
  }
  const selected = find(place.item) ?? (refusal ? null : find(place.neighbour));
  if (!(refusal && place.form)) selected?.focus();
}

function controlFor(key, target) {
  if (key === "Enter" && !target.matches("[data-item]")) return null;
  const selector = `[data-key="${CSS.escape(key)}"]`;
  return document.querySelector(`.top ${selector}, .notice ${selector}`) ?? currentItem()?.querySelector(selector);
}

function toggle(editor) {
  editor.hidden = !editor.hidden;
  const opener = document.querySelector(`[data-opens="${editor.id}"]`);
  opener.setAttribute("aria-expanded", !editor.hidden);
  const field = editor.querySelector("textarea");
  if (editor.hidden) {
    editor.reset();
    (editor.closest("[data-item]") ?? opener).focus();
  } else if (field) {
    field.focus();
    field.selectionStart = field.value.length;
  }
}

function leaveField(field) {
  if (field.form?.matches(".wording")) toggle(field.form);
  else field.blur();
}
