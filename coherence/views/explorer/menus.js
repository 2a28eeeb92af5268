// Menus that fold out, and the one that takes the listed rows away.

function menuOf(label, ...content) {
  const menu = el("details", { class: "ex-menu" }, el("summary", {}, label), el("div", {}, content));
  menu.addEventListener("focusout", ({ relatedTarget }) => relatedTarget && !menu.contains(relatedTarget) && (menu.open = false));
  return menu;
}

function exportMenu(explorer) {
  const { source } = explorer;
  const take = (act) => (event) => {
    event.preventDefault();
    menu.open = false;
    menu.firstChild.focus();
    explorer.attempt(async () => {
      await explorer.queue.save();
      if (!explorer.queue.failed) await act({ keys: explorer.drawnFor.rows.map(({ key }) => key), filters: explorer.filters });
    });
  };
  const download = (format) => async (listed) => {
    const href = URL.createObjectURL(await source.exported({ ...listed, format }));
    el("a", { href, download: `${explorer.listing.dataset}-examples.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const name = el("input", { type: "text", required: true });
  const save = async (listed) => {
    const saved = await source.save({ ...listed, name: name.value });
    explorer.say(`Saved ${counted(saved.size, "item")} as `, false, el("a", { class: "co-link", href: saved.link }, saved.name));
  };
  const pin = async (listed) => {
    await source.pin({ ...listed, link: location.pathname.split("/").pop() + explorer.linkTo({ item: null, tab: null }) });
    explorer.say("Pinned. It is on the Present screen.");
  };
  const menu = menuOf("Export",
    el("p", { class: "co-muted" }, "The rows that pass the filters, with error types, tags and notes."),
    el("div", { class: "ex-bar" }, Object.entries({ csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines" }).map(([format, label]) => el("button", { onclick: take(download(format)) }, label)),
      source.pin && el("button", { onclick: take(pin) }, "Pin the table")),
    source.save && el("form", { onsubmit: take(save) }, el("label", {}, "Name of a new dataset", name), el("button", {}, "Save as a dataset")));
  return menu;
}
