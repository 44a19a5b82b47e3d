// Preferences, kept in the browser. The page works without them where storage is off or full.

const PREFIX = "explorer-db.";

export function loadSetting(key) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? "null");
  } catch {
    return null;
  }
}

export function saveSetting(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch (error) {
    console.warn(`The browser did not keep the ${key}.`, error);
  }
}
