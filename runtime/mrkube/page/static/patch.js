// Changes only what differs, so that the reader's scroll position, selection and focus stay.

/** Makes the children of `old` like those of `fresh`, which it takes apart. */
function patchChildren(old, fresh) {
  const keyOf = (node) => node.dataset?.key;
  const wanted = new Set([...fresh.children].map(keyOf));
  // What the reader has opened stays, even once the snapshot has no room for it.
  for (const child of [...old.children]) {
    if (keyOf(child) && !wanted.has(keyOf(child)) && !child.open) child.remove();
  }
  const present = new Set([...old.children].map(keyOf));
  const isOrphan = (node) => keyOf(node) && !wanted.has(keyOf(node));
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    while (next && isOrphan(next) && !keyOf(child)) next = next.nextSibling;
    if (keyOf(child) && present.has(keyOf(child))) {
      while (next && keyOf(next) !== keyOf(child)) next = dropped(next, isOrphan);
    }
    if (next && next.nodeName === child.nodeName && keyOf(next) === keyOf(child)) {
      patch(next, child);
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) next = dropped(next, isOrphan);
}

/** Returns the node after it. */
function dropped(node, isKept) {
  const next = node.nextSibling;
  if (!isKept(node)) node.remove();
  return next;
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText; // The page's policy forbids the attribute.
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}
