// Keys, small editors, and keeping one's place after an action. The templates opt in with data- attributes.
"use strict";

const items = [...document.querySelectorAll("[data-item]")];
const currentItem = () => document.activeElement.closest("[data-item]");

// The token must not stay in the history, and a notice is shown only once.
const address = new URL(location);
const followsAction = address.searchParams.has("notice");
address.searchParams.delete("token");
address.searchParams.delete("notice");
history.replaceState(null, "", address);

const place = JSON.parse(sessionStorage.getItem("place"));
if (followsAction && place?.path === location.pathname) {
  scrollTo(0, place.top);
  items[Math.min(place.item, items.length - 1)]?.focus({ preventScroll: true });
}

document.addEventListener("submit", (event) => {
  const item = items.indexOf(event.target.closest("[data-item]") ?? currentItem());
  sessionStorage.setItem("place", JSON.stringify({ path: location.pathname, top: scrollY, item }));
});

document.addEventListener("click", ({ target }) => {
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
    if (key === "Enter" && target.matches("textarea") && !event.isComposing) {
      event.preventDefault(); // The text is one line, however it wraps.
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
    else location.assign("/search");
  } else {
    const control = event.repeat ? null : controlFor(key, target);
    if (!control) return;
    control.click();
  }
  event.preventDefault();
});

function controlFor(key, target) {
  if (key === "Enter" && !target.matches("[data-item]")) return null;
  const selector = `[data-key="${CSS.escape(key)}"]`;
  return document.querySelector(`.top ${selector}, .notice ${selector}`) ?? currentItem()?.querySelector(selector);
}

function toggle(editor) {
  editor.hidden = !editor.hidden;
  document.querySelector(`[data-opens="${editor.id}"]`).setAttribute("aria-expanded", !editor.hidden);
  const field = editor.querySelector("textarea");
  if (editor.hidden) {
    editor.reset();
    editor.closest("[data-item]").focus();
  } else if (field) {
    field.focus();
    field.selectionStart = field.value.length;
  }
}

function leaveField(field) {
  if (field.form?.id) toggle(field.form);
  else field.blur();
}
