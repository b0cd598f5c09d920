"use strict";

// Narrows a list of tick boxes as one types. Those that are hidden keep their ticks, and are sent.
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("đ", "d");

for (const finder of document.querySelectorAll("[data-find-in]")) {
  const rows = [...document.getElementById(finder.dataset.findIn).children].map((row) => [row, plain(row.textContent)]);
  finder.hidden = false;
  finder.onkeydown = (event) => event.key !== "Enter";
  finder.oninput = (event) => {
    const words = plain(event.target.value).split(/\s+/);
    for (const [row, text] of rows) row.hidden = !words.every((word) => text.includes(word));
  };
}

for (const button of document.querySelectorAll("[data-tick-all]")) {
  button.hidden = false;
  button.onclick = () => {
    for (const box of document.getElementsByName(button.dataset.tickAll)) {
      box.checked = true;
      box.closest("details").open = true;
    }
  };
}
