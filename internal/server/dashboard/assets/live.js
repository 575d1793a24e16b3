// While #live says data-live, bring it in line with the server's newest rendering of it.
// Asking again, rather than holding a stream open, carries the page across a redeploy.
"use strict";

const period = 1000;
const patience = 10000;

const sameKind = (a, b) => a.nodeName === b.nodeName && a.id === b.id && a.getAttribute?.("action") === b.getAttribute?.("action");

// patch changes only what differs, so the focus, a selection, typed text and scroll positions stay.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((child) => child.id));
  for (const child of [...node.children]) if (child.id && !ids.has(child.id)) child.remove();
  let next = node.firstChild;
  for (const child of wanted) {
    // Only an element looks ahead: white space would match anywhere, and take what lies between with it.
    let match = next;
    while (match && !sameKind(match, child)) match = child.nodeType === Node.ELEMENT_NODE && !match.id ? match.nextSibling : null;
    if (!match) {
      node.insertBefore(child, next);
      continue;
    }
    while (next !== match) next = removeAndAdvance(next);
    patch(match, child);
    next = match.nextSibling;
  }
  while (next) next = removeAndAdvance(next);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  const region = document.querySelector("#live[data-live]");
  if (!region) return;
  if (!document.hidden) {
    let fresh = null;
    try {
      // A page that answers a form names the address of its live part.
      const address = region.dataset.live || location.href;
      const response = await fetch(address, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(patience) });
      if (response.redirected) return location.assign(response.url);
      fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    } catch {
      // The notice below says so.
    }
    document.getElementById("offline").hidden = fresh !== null;
    if (fresh) patch(region, fresh);
  }
  setTimeout(refresh, period);
}

setTimeout(refresh, period);

// The second click of a double click may land on the page that the first one opened.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
// A page from the browser's history has forms that were already sent, and sending those again would start nothing.
addEventListener("pageshow", (event) => event.persisted && location.reload());
