// The editor's toolbar, shortcuts, clipboard and language tabs. It only types CommonMark, which the server renders.
// Another script adds a tool as `editor.tools.NAME`, for the button with `data-tool="NAME"`.
"use strict";

const editor = (() => {
  const root = document.querySelector(".editor");
  const form = root.closest("form");
  const language = () => form.elements.tab.value;
  const part = (name, tag = language()) => form.elements[`${name}.${tag}`];
  const selected = (area = part("body")) => area.value.slice(area.selectionStart, area.selectionEnd);
  const LINE_MARK = /^(#{1,6}|[-*>]|\d+\.) +/;
  let focused = null;
  let pasting = null;

  const lastField = () => (focused?.closest("[data-language]").hidden === false ? focused : part("body"));

  function type(text, area = part("body")) {
    const { selectionStart: start, selectionEnd: end } = area;
    if (!text && start === end) return;
    area.focus();
    area.setSelectionRange(start, end);
    // Only this command keeps the browser's undo. It cannot reach a field that is hidden or behind a dialog.
    if (document.activeElement === area && document.execCommand(text ? "insertText" : "delete", false, text)) return;
    area.setRangeText(text, start, end, "end");
    area.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function typeBlock(text, area = part("body")) {
    const before = area.value.slice(0, area.selectionStart);
    const above = before ? 2 - before.slice(-2).match(/\n*$/)[0].length : 0;
    const below = 2 - area.value.slice(area.selectionEnd).match(/^\n{0,2}/)[0].length;
    type("\n".repeat(above) + text + "\n".repeat(below), area);
  }

  // A double click may select the space after a word too.
  function selectWords(area = part("body")) {
    const words = selected(area).trim();
    const start = area.selectionStart + selected(area).indexOf(words);
    area.setSelectionRange(start, start + words.length);
    return words;
  }

  function wrap(mark) {
    const area = part("body");
    const words = selectWords();
    const { selectionStart: start, selectionEnd: end } = area;
    if (words.includes("\n")) return type(words.replace(/^( *(?:#{1,6}|[-*>]|\d+\.) +| *)(\S.*?)( *)$/gm, `$1${mark}$2${mark}$3`));
    const before = area.value.slice(0, start).match(RegExp(`[${mark[0]}]*$`))[0];
    const after = area.value.slice(end).match(RegExp(`^[${mark[0]}]*`))[0];
    const signs = Math.min(before.length, after.length);
    const width = (mark === "*" ? signs % 2 : signs > 1) ? mark.length : 0;
    // At the end of marked words, the tool steps out of the marks.
    if (!words && !before && after.length >= mark.length && area.value.slice(lineStart(area), start).includes(mark)) {
      area.focus();
      return area.setSelectionRange(end + mark.length, end + mark.length);
    }
    area.setSelectionRange(start - width, end + width);
    type(width ? words : mark + words + mark);
    const moved = width ? -width : mark.length;
    area.setSelectionRange(start + moved, end + moved);
  }

  function lineStart(area) {
    return area.value.slice(0, area.selectionStart).lastIndexOf("\n") + 1;
  }

  function isInCell(area) {
    const [before, after] = [area.value.slice(lineStart(area), area.selectionStart), area.value.slice(area.selectionEnd)];
    return /^[ >]*\|/.test(before) && /^.*\|/.test(after) && !selected(area).includes("\n");
  }

  function markLines(markOf) {
    const area = part("body");
    const end = area.selectionEnd - (selected().endsWith("\n") ? 1 : 0);
    area.setSelectionRange(lineStart(area), `${area.value}\n`.indexOf("\n", end));
    const lines = selected().split("\n");
    const marked = lines.every((line, index) => line.startsWith(markOf(index)));
    type(lines.map((line, index) => (marked ? "" : markOf(index)) + line.replace(LINE_MARK, "")).join("\n"));
  }

  function continueList(event) {
    const area = event.target;
    const line = area.value.slice(lineStart(area), area.selectionStart);
    const [mark, indent, number] = line.match(/^( *)(?:[-*]|(\d+)\.) /) ?? [];
    if (!mark || selected()) return;
    event.preventDefault();
    if (line === mark) area.selectionStart -= mark.length;
    type(line === mark ? "\n" : `\n${number ? `${indent}${Number(number) + 1}. ` : mark}`);
  }

  const plain = (words) => words.trim().replace(/[[\]\\]/g, "\\$&");

  function address(typed) {
    const url = typed.trim().replace(/[ ()]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
    if (/^(https?|mailto):/i.test(url)) return url;
    return /^[^/]+@/.test(url) ? `mailto:${url}` : `https://${url}`;
  }

  function typeLink(label, url) {
    const area = part("body");
    selectWords();
    // After an exclamation mark, a link would be read as a picture.
    const exclaimed = /(^|[^\\])!$/.test(area.value.slice(0, area.selectionStart));
    if (exclaimed) area.selectionStart -= 1;
    type(`${exclaimed ? "\\!" : ""}[${plain(label)}](${address(url)})`);
  }

  // Opens the dialog `insert-NAME` and returns its form. `insert` is given the form's fields.
  function ask(name, insert) {
    const dialog = document.getElementById(`insert-${name}`);
    const fields = dialog.querySelector("form");
    fields.reset();
    if (fields.label) fields.label.value = selected().trim();
    dialog.querySelector("[data-close]").onclick = () => dialog.close();
    fields.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      // Closing gives the text its focus back, but Chromium leaves the caret in the dialog.
      document.activeElement.blur();
      insert(fields.elements);
    };
    dialog.showModal();
    if (fields.label?.value) fields.url?.focus();
    return fields;
  }

  // Runs `insert` over what was selected in `then`, and keeps whatever was typed since.
  function insertAt(area, then, insert) {
    if (area.value === then.value) {
      area.setSelectionRange(then.start, then.end);
      return insert();
    }
    const grown = area.value.length - then.value.length;
    const start = area.value.startsWith(then.value.slice(0, then.start)) ? then.start : Math.max(0, then.start + grown);
    const replaced = then.value.slice(then.start, then.end);
    const [caret, length] = [area.selectionEnd, area.value.length];
    area.setSelectionRange(start, start + (area.value.startsWith(replaced, start) ? replaced.length : 0));
    insert();
    const moved = caret + (caret < start ? 0 : area.value.length - length);
    area.setSelectionRange(moved, moved);
  }

  async function paste(area, html, text, earlier) {
    if (earlier) await earlier;
    const then = { value: area.value, start: area.selectionStart, end: area.selectionEnd };
    const note = root.querySelector(".pasted");
    showRemarks({ remarks: [{ level: "busy", text: note.dataset.busy }] }, note);
    const answer = await post("/api/admin/pastes", { html, in_cell: isInCell(area) }, note.dataset.tooLarge);
    const remarks = answer.remarks ?? [{ level: "bad", text: `${note.dataset.failed} ${answer.error.message}` }];
    showRemarks({ remarks }, note);
    if (remarks.length) note.scrollIntoView({ block: "nearest" });
    if (!answer.text) return;
    const spaced = (/^\s/.test(text) ? " " : "") + answer.text + (/[ \u00a0]$/.test(text) ? " " : "");
    insertAt(area, then, () => (answer.inline ? type(spaced, area) : typeBlock(answer.text, area)));
  }

  async function upload(path, file, { largest, tooLarge }) {
    return file.size > largest * 2 ** 20 ? { error: { message: tooLarge } } : post(path, file, tooLarge);
  }

  // Windows gives a HEIC no type. Among several files, the picture dialog names each that is no picture.
  function receiveFiles(files) {
    if (files.length > 1 || files[0].type.startsWith("image/") || /\.hei[cf]$/i.test(files[0].name)) tools.picture(files);
    else tools.file(files[0]);
  }

  function receive(event) {
    const data = event.clipboardData ?? event.dataTransfer;
    const [text, html] = [data.getData("text/plain"), data.getData("text/html")];
    const url = /^https?:\/\/\S+$/.test(text.trim()) && text.trim();
    // A word processor copies a picture of the text along with the text.
    if (data.files.length && (!html || !text.trim() || url)) receiveFiles([...data.files]);
    else if (url && event.type === "paste" && /^[^/\n]+$/.test(selected())) typeLink(selected(), url);
    else if (!html || (url && !html.includes("<img"))) return;
    else {
      // What is dropped takes the place of nothing.
      if (event.type === "drop") event.target.selectionStart = event.target.selectionEnd;
      const turn = paste(event.target, html, text, pasting).finally(() => pasting === turn && (pasting = null));
      pasting = turn;
    }
    event.preventDefault();
  }

  function showLanguage() {
    for (const panel of form.querySelectorAll("[data-language]")) {
      const tag = panel.dataset.language;
      panel.hidden = tag !== language();
      form.querySelector(`[name=tab][value="${tag}"]`).parentElement.classList.toggle("written", part("body", tag).value.trim() !== "");
    }
  }

  // `maxlength` would cut off what is pasted, and say nothing.
  function checkLengths() {
    for (const field of root.querySelectorAll("[data-too-long]")) {
      field.setCustomValidity([...field.value].length > field.dataset.longest ? field.dataset.tooLong : "");
    }
  }

  function typedQuestion() {
    const typed = (name) => form.elements[name]?.value;
    if (!typed("ask_kind")) return null;
    const text = typed(`ask_question.${language()}`) || typed("ask_question");
    return { text, only_seen: typed("ask_kind") === "seen", by: typed("ask_by") || null };
  }

  function previewRequest() {
    const parts = ["subject", "subject_b", "preheader", "body"].map((name) => part(name)).filter(Boolean);
    const tooLong = parts.find((field) => field.validity.customError);
    if (tooLong) return tooLong.validationMessage;
    const text = Object.fromEntries(["subject", "preheader", "body"].map((name) => [name, part(name)?.value ?? ""]));
    const named = !mailPreview.chosen("nameless");
    return ["/api/admin/previews", { language: language(), text, subject_b: part("subject_b")?.value ?? "", named, notice: "notice" in form.dataset, offer: "offer" in form.dataset, question: typedQuestion() }];
  }

  const tools = {
    title: () => markLines(() => "# "),
    heading: () => markLines(() => "## "),
    bold: () => wrap("**"),
    italic: () => wrap("*"),
    strike: () => wrap("~~"),
    bullets: () => markLines(() => "- "),
    steps: () => markLines((index) => `${index + 1}. `),
    note: () => markLines(() => "> "),
    rule: () => typeBlock("---"),
    link: () => ask("link", ({ label, url }) => typeLink(label.value, url.value)),
    button: () => ask("button", ({ label, url }) => typeBlock(`[[${plain(label.value)}]](${address(url.value)})`)),
    event: () => ask("event", ({ event }) => event && typeBlock(`{event:${event.value}}`)),
  };
  const shortcuts = { b: tools.bold, i: tools.italic, k: tools.link, "shift-x": tools.strike };

  for (const button of form.querySelectorAll("[data-tool]")) {
    button.onclick = () => tools[button.dataset.tool]();
    // The text keeps the focus, so that a phone's keyboard stays up.
    button.onmousedown = (event) => event.preventDefault();
  }
  for (const field of form.querySelectorAll("[data-language] :is(input, textarea)")) {
    field.onfocus = () => (focused = field);
    field.oninvalid = () => {
      form.elements.tab.value = field.closest("[data-language]").dataset.language;
      field.closest("details")?.setAttribute("open", "");
      form.dispatchEvent(new Event("input"));
    };
  }
  for (const area of form.querySelectorAll("[data-language] textarea")) {
    let shifted = false;
    area.onpaste = area.ondrop = receive;
    area.ondragover = (event) => void (event.dataTransfer.types.includes("Files") && event.preventDefault());
    area.onscroll = () => mailPreview.scrollToShare(area.scrollTop / (area.scrollHeight - area.clientHeight || 1));
    // A phone's keyboard does not name its keys.
    area.addEventListener("beforeinput", (event) => event.inputType === "insertLineBreak" && !shifted && continueList(event));
    area.onkeydown = (event) => {
      shifted = event.shiftKey;
      const shortcut = shortcuts[(shifted ? "shift-" : "") + event.key.toLowerCase()];
      if (!shortcut || event.isComposing || event.altKey || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      shortcut();
    };
  }

  form.addEventListener("submit", (event) => {
    if (!pasting) return;
    event.preventDefault();
    // The next page would not show what the paste has lost.
    pasting.then(() => root.querySelector(".pasted li") || form.requestSubmit(event.submitter));
  });
  for (const update of [showLanguage, checkLengths]) {
    form.addEventListener("input", update);
    update();
  }
  form.addEventListener("input", mailPreview.following(previewRequest, showRemarks));

  return { tools, ask, type, typeBlock, selected, lastField, plain, address, post, upload, body: () => part("body") };
})();
