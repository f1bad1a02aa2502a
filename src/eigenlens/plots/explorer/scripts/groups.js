"use strict";

// The legend, which is also the filter: a checkbox list for each column used for colour, shape or filtering.
// Returns a function that updates the lists in `container` from a scene.
function createGroupLists(container, data, state, onChange) {
  const MAX_LISTED_LEVELS = 200;
  const OUTLINES = {
    circle: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
    "circle-open": "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0M-4 0a4 4 0 1 1 8 0a4 4 0 1 1-8 0",
    "triangle-up": "M-6 4h12L0-6z",
    "triangle-down": "M-6-4h12L0 6z",
    square: "M-4.5-4.5h9v9h-9z",
    diamond: "M-6 0L0 6L6 0L0-6z",
    cross: "M-2-6h4v4h4v4H2v4h-4V2h-4v-4h4z",
    star: "M0-6.5L1.6-2H6.2L2.5.8L3.8 5.3L0 2.6L-3.8 5.3L-2.5.8L-6.2-2H-1.6z",
    "triangle-left": "M4-6v12L-6 0z",
    "triangle-right": "M-4-6v12L6 0z",
    pentagon: "M0-5.5L5.2-1.7L3.2 4.5H-3.2L-5.2-1.7z",
    hexagon: "M0-5.5L4.8-2.8v5.6L0 5.5L-4.8 2.8v-5.6z",
    x: "M0-3l3-3l3 3l-3 3l3 3l-3 3l-3-3l-3 3l-3-3l3-3l-3-3l3-3z",
  };
  const { formatMessage, style, normalizeText } = data;
  const lists = new Map();

  function createElement(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function createSwatch() {
    const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    svg.setAttribute("viewBox", "-6.5 -6.5 13 13");
    svg.append(path);
    return svg;
  }

  function createList(column) {
    const allLevels = [...column.levels.keys()];
    let [scene, matching, rows] = [null, allLevels, []];

    function hideLevels(levels) {
      state.hideLevels(column, levels);
      onChange();
    }
    const getHidden = () => [...(state.getHiddenLevels().get(column) ?? [])];
    const subtractLevels = (levels, others, excluded = new Set(others)) => levels.filter((level) => !excluded.has(level));
    const setChecked = (levels, isChecked) =>
      hideLevels(isChecked ? subtractLevels(getHidden(), levels) : [...new Set([...getHidden(), ...levels])]);

    function createRow(level) {
      const name = column.levels[level];
      const checkbox = createElement("input", {
        type: "checkbox",
        autocomplete: "off",
        onchange: () => setChecked([level], checkbox.checked),
      });
      const swatch = createSwatch();
      const count = createElement("small", {}, column.counts[level].toLocaleString("en"));
      const label = createElement(
        "label",
        { title: name },
        checkbox,
        swatch,
        createElement("span", {}, column.abbreviations[level] ?? name),
        count,
      );
      const onlyButton = createElement(
        "button",
        { ariaLabel: `${formatMessage("only")}: ${name}`, onclick: () => hideLevels(subtractLevels(allLevels, [level])) },
        formatMessage("only"),
      );
      return { level, checkbox, swatch, row: createElement("div", { className: "level" }, label, onlyButton) };
    }

    function renderRows() {
      const query = normalizeText(search.value);
      matching = allLevels.filter((level) => normalizeText(column.levels[level]).includes(query));
      // Sort a long list by visible levels first, then by levels that have their own colour.
      const unchecked = new Set(search.hidden ? [] : getHidden());
      const getRank = (level) => 2 * unchecked.has(level) + !(level in column.styles);
      rows = [...matching].sort((a, b) => getRank(a) - getRank(b)).slice(0, MAX_LISTED_LEVELS).map(createRow);
      const overflowNote = matching.length > rows.length
        ? [createElement("p", {}, formatMessage("more_groups", { n: matching.length - rows.length }))]
        : [];
      levels.replaceChildren(...rows.map(({ row }) => row), ...overflowNote);
    }

    function updateList(newScene = scene) {
      scene = newScene;
      for (const { level, checkbox, swatch } of rows) {
        const [fillColor, symbol] = scene.getLegendStyle(column, level) ?? [];
        checkbox.checked = !scene.hidden.get(column)?.has(level);
        swatch.style.display = fillColor ? "" : "none";
        swatch.style.fill = fillColor;
        swatch.firstChild.setAttribute("d", OUTLINES[symbol] ?? OUTLINES.circle);
      }
      const visible = scene.getVisibleLevels(column);
      const { length } = visible;
      // A single grey level is that of the missing values, and is not a pooled group.
      if (column === scene.color && visible.filter((level) => !scene.styles.has(level)).length > 1) {
        note.textContent = formatMessage("pooled", { n: style.max_groups });
      } else if (column === scene.shape && length > style.shapes.length) {
        note.textContent = formatMessage("pooled_shapes", { n: style.shapes.length });
      } else note.textContent = "";
    }

    const search = createElement("input", {
      type: "search",
      autocomplete: "off",
      placeholder: formatMessage("find_group"),
      ariaLabel: formatMessage("find_group"),
      hidden: allLevels.length <= style.max_groups,
      oninput: () => (renderRows(), updateList()),
    });
    const [levels, note] = [createElement("div", { className: "levels" }), createElement("p")];
    const header = createElement(
      "header",
      {},
      createElement("b", { title: column.name }, column.title),
      createElement("button", { className: "all", onclick: () => setChecked(matching, true) }, formatMessage("all")),
      createElement("button", { className: "none", onclick: () => setChecked(matching, false) }, formatMessage("none")),
    );
    renderRows();
    return {
      updateList,
      list: createElement(
        "div",
        { className: "group-list", role: "group", ariaLabel: column.name },
        header,
        search,
        levels,
        note,
      ),
    };
  }

  return (scene) => {
    const visible = scene.activeColumns.filter((column) => column.levels).map((column) => {
      if (!lists.has(column)) lists.set(column, createList(column));
      lists.get(column).updateList(scene);
      return lists.get(column).list;
    });
    // Leave unchanged lists in place, so that they keep their focus and scroll position.
    if (visible.length !== container.children.length || visible.some((list, index) => list !== container.children[index])) {
      container.replaceChildren(...visible);
    }
  };
}
