// User text is read from attributes and written as text nodes, so it is never parsed as markup.
const INITIAL_ROW_COUNT = 10;
const section = document.getElementById("communities");
const search = document.getElementById("search");
const ids = JSON.parse(section.dataset.ids);
const names = JSON.parse(section.dataset.names);
const tables = Array.from(section.querySelectorAll(".level"), (element) => ({
  element,
  isExpanded: false,
  rows: Array.from(element.querySelectorAll("tbody tr"), (row) => ({
    row,
    text: Array.from(row.querySelectorAll("th, .searched"), (cell) => cell.textContent)
      .join(" ").toLowerCase().replace(/\s+/g, " "),
    members: JSON.parse(row.dataset.members),
  })),
}));

function createElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function createMemberList(members) {
  const list = document.createElement("ul");
  for (const node of members) {
    const item = list.appendChild(document.createElement("li"));
    if (names[node]) item.append(createElement("bdi", names[node]), " ");
    item.append(createElement(names[node] ? "small" : "bdi", ids[node]));
  }
  return list;
}

// A row is visible if its text or a member's name contains the query, or a member's id equals it.
function filterRows() {
  const query = search.value.trim().toLowerCase();
  const isMatch = query && ids.map(
    (id, node) => id.toLowerCase() === query || names[node]?.toLowerCase().includes(query),
  );
  let matchCount = 0;
  for (const { element, rows, isExpanded } of tables.filter(({ element }) => !element.hidden)) {
    for (const [index, { row, text, members }] of rows.entries()) {
      const matches = query ? members.filter((node) => isMatch[node]) : [];
      row.classList.toggle("has-member", matches.length > 0);
      row.querySelector(".matches").replaceChildren(createMemberList(matches.slice(0, 5)));
      row.hidden = query
        ? matches.length === 0 && !text.includes(query)
        : !isExpanded && index >= INITIAL_ROW_COUNT;
      matchCount += !row.hidden;
    }
    element.querySelector(".expand").hidden = query !== "" || !rows.some(({ row }) => row.hidden);
  }
  document.getElementById("search-status").value = query && `Matching communities: ${matchCount}`;
}

function selectLevel(select) {
  for (const element of select.closest(".layer").querySelectorAll(".level")) {
    element.hidden = element.dataset.level !== select.value;
  }
  filterRows();
}

function expandTable(table) {
  table.isExpanded = true;
  search.value = "";
  filterRows();
}

for (const table of tables) {
  table.element.querySelector(".expand").addEventListener("click", () => expandTable(table));
  for (const { row, members } of table.rows) {
    const details = row.querySelector("details");
    const fillList = () => details.append(createMemberList(members));
    details?.querySelector("summary").addEventListener("click", fillList, { once: true });
    for (const link of row.querySelectorAll("button")) {
      link.addEventListener("click", () => {
        expandTable(table);
        table.element.querySelector(`tr[data-community="${link.value}"]`).focus();
      });
    }
  }
}
for (const select of section.querySelectorAll("select")) {
  select.addEventListener("change", () => selectLevel(select));
}
search.addEventListener("input", filterRows);
filterRows();
