"use strict";
(() => {
  const form = document.getElementById("filters");
  if (!form) return;
  const fields = form.elements;
  const fold = document.getElementById("fold");
  const tiles = [...document.querySelectorAll(".tile")];
  const cards = [...document.querySelectorAll(".finding")];
  const texts = cards.map(contentOf);
  const isFolded = (card) => !card.hidden && !card.open;

  // Every card has the same labels, so a search leaves them out.
  function contentOf(card) {
    const copy = card.cloneNode(true);
    for (const label of copy.querySelectorAll("h3, .severity, .tag, .mark > b, .about")) label.replaceWith(" ");
    return `${card.id} ${copy.textContent}`.toLowerCase();
  }

  function labelFold() {
    fold.textContent = cards.some(isFolded) ? "Expand all" : "Collapse all";
  }

  function applyFilters() {
    const severities = new FormData(form).getAll("severity");
    const words = fields.query.value.toLowerCase().split(/\s+/);
    cards.forEach((card, i) => {
      card.hidden = !(
        (severities.length === 0 || severities.includes(card.dataset.severity)) &&
        ["standing", "category", "feature"].every((name) => ["", card.dataset[name]].includes(fields[name].value)) &&
        words.every((word) => texts[i].includes(word))
      );
    });
    const shown = cards.filter((card) => !card.hidden).length;
    document.getElementById("shown").textContent = shown === cards.length ? shown : `${shown} of ${cards.length}`;
    document.getElementById("empty").hidden = shown > 0;
    for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.feature === fields.feature.value);
    labelFold();
  }

  function selectFeature(tile) {
    const id = tile.dataset.feature;
    if (![...fields.feature.options].some((option) => option.value === id)) {
      fields.feature.add(new Option(`${tile.dataset.title} (0)`, id));
    }
    fields.feature.value = fields.feature.value === id ? "" : id;
    applyFilters();
    form.scrollIntoView({ block: "nearest" });
  }

  function openLinked() {
    const card = cards.find((card) => `#${card.id}` === location.hash);
    if (card) card.open = true;
  }

  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The fields are cleared only after the event.
  form.addEventListener("reset", () => setTimeout(applyFilters));
  fold.addEventListener("click", () => {
    const open = cards.some(isFolded);
    for (const card of cards) card.open = open;
    labelFold();
  });
  for (const tile of tiles) tile.addEventListener("click", () => selectFeature(tile));
  for (const card of cards) card.querySelector("summary").addEventListener("click", () => setTimeout(labelFold));
  // On the way back to the page, the browser fills the fields in again and sends no input event.
  addEventListener("pageshow", () => setTimeout(applyFilters));
  addEventListener("hashchange", openLinked);
  addEventListener("beforeprint", () => cards.forEach((card) => (card.open = true)));
  form.hidden = false;
  openLinked();
  applyFilters();
})();
