// While #live says data-live, replace it with the server's newest rendering of it.
// Asking again, rather than holding a stream open, carries the page across a redeploy.
"use strict";

const period = 1000;
const patience = 10000;

// A swap under a pressed button, a focused link or selected text would lose the user's action.
let pressed = false;
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => (pressed = false));
const inUse = (region) => pressed || !getSelection().isCollapsed || region.querySelector(":focus-visible");

async function refresh() {
  const region = document.querySelector("#live[data-live]");
  if (!region) return;
  if (!document.hidden) {
    let fresh = null;
    try {
      const response = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(patience) });
      if (response.redirected) return location.assign(response.url);
      fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    } catch {
      // The notice below says so.
    }
    document.getElementById("offline").hidden = fresh !== null;
    if (fresh && !inUse(region) && !fresh.isEqualNode(region)) region.replaceWith(fresh);
  }
  setTimeout(refresh, period);
}

setTimeout(refresh, period);
