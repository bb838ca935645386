// Changes only what differs, so that the reader's scroll position, selection and focus stay.

/** Makes the children of `old` match those of `fresh`. It moves nodes out of `fresh` to do so. */
function patchChildren(old, fresh) {
  const keyOf = (node) => node.dataset?.key;
  const wanted = new Set([...fresh.children].map(keyOf));
  // A <details> that the reader has opened stays, even when the snapshot no longer lists it.
  for (const child of [...old.children]) {
    if (keyOf(child) && !wanted.has(keyOf(child)) && !child.open) child.remove();
  }
  const present = new Set([...old.children].map(keyOf));
  const isOrphan = (node) => keyOf(node) && !wanted.has(keyOf(node));
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    while (next && isOrphan(next) && !keyOf(child)) next = next.nextSibling;
    if (keyOf(child) && present.has(keyOf(child))) {
      while (next && keyOf(next) !== keyOf(child)) next = removeUnlessKept(next, isOrphan);
    }
    if (next && next.nodeName === child.nodeName && keyOf(next) === keyOf(child)) {
      patch(next, child);
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) next = removeUnlessKept(next, isOrphan);
}

/** Returns the node's next sibling, so that the caller can go on from there. */
function removeUnlessKept(node, isKept) {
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
    // The page's Content Security Policy forbids setting `style` as an attribute.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}
