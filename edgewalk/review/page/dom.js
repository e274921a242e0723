// Making elements. Strings become text, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const badge = (state, text = state) => element("span", { className: `badge ${state}` }, text);
export const classes = (states) => Object.keys(states).filter((name) => states[name]).join(" ");
export const gap = () => element("span", { className: "gap" });
