// The theme follows the system's, until the reader chooses the other one.

import { loadSetting, saveSetting } from "./storage.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** Apply the theme, and let a button change it. `document` gets a `themechange` event. */
export function startTheme(toggle) {
  let chosen = loadSetting("theme");
  const system = () => (prefersDark.matches ? "dark" : "light");
  const other = () => (root.dataset.theme === "dark" ? "light" : "dark");

  function apply() {
    root.dataset.theme = ["light", "dark"].includes(chosen) ? chosen : system();
    toggle.title = `Use the ${other()} theme`;
    toggle.setAttribute("aria-label", toggle.title);
    document.dispatchEvent(new Event("themechange"));
  }

  toggle.addEventListener("click", () => {
    chosen = other() === system() ? null : other();
    saveSetting("theme", chosen);
    apply();
  });
  prefersDark.addEventListener("change", apply);
  apply();
}

/** Return the present value of a variable of style.css, such as "--accent". */
export function cssVariable(variable) {
  return getComputedStyle(root).getPropertyValue(variable).trim();
}
