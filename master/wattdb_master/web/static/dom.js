// Building the page. Strings only ever become text, so no name or statement can be taken for HTML.

export const $ = (selector) => document.querySelector(selector);

// element("td.number", {title: "…"}, children…). Attributes that are false or null are left out.
export function element(kind, attributes, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

// Changes only what differs, so that a refresh disturbs no click, selection or scrolling.
export function show(parent, ...children) {
  const wanted = children.flat().filter(Boolean);
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (old.nodeName !== fresh.nodeName || !old.attributes) old.replaceWith(fresh);
    else {
      for (const name of old.getAttributeNames()) {
        if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      }
      for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
      show(old, [...fresh.childNodes]);
    }
  });
}

export const badge = (state) => element("span.badge", { "data-key": state }, state);

export const note = (text) => element("p.empty", null, text);

export const bar = (share, key) =>
  element("div.bar", null, element("div", { "data-key": key, style: `width: ${100 * share}%` }));

export const table = (headings, rows) =>
  element(
    "table",
    null,
    element("thead", null, element("tr", null, headings)),
    element("tbody", null, rows),
  );
