// The side panel and the search box. All text enters the page through `element`, as text nodes.

const PAGE_OF_FACTS = 40, MOST_MATCHES = 12;
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const note = (text) => element("p", { className: "quiet" }, text);

/** A fact with its sentences: in both its readings, or in the one that starts from the selected person. */
function factCard(page, fact, readings) {
  const link = (text, selection, more = {}) =>
    element("button", { className: "link", onclick: () => page.goTo(selection), ...more }, text);
  const name = (person) => link(page.people[person].name, { person }, { lang: "zh" });
  const lines = readings.map(({ head, tail, relation, probability }) => {
    const arrow = fact.mutual ? "—" : "→";
    const label = link(`${arrow} ${relation[page.language]} ${arrow}`, { fact: fact.id }, { className: "link relation", title: relation.name });
    const confidence = element("span", { className: "probability" }, probability.toFixed(2));
    return element("div", { className: "reading" }, name(head), label, name(tail), confidence);
  });
  // A person keeps one colour in the sentences, whichever order the model was surer of.
  const turned = page.selection.person === fact.tail ? { head: "tail", tail: "head" } : {};
  const quotes = fact.evidence.map(({ title, row, pieces }) => {
    const text = pieces.map(([piece, role]) => (role ? element("mark", { className: turned[role] ?? role }, piece) : piece));
    const place = [title, page.words.place(page.source, row)].filter(Boolean).join(" · ");
    return element("blockquote", {}, element("p", { lang: "zh" }, ...text), element("cite", {}, place));
  });
  return element("article", { style: `--kind: ${fact.colour}` }, ...lines, ...quotes);
}

/** Cards for the first facts, and a button that brings the next. */
function factCards(page, facts) {
  const cards = facts.slice(0, PAGE_OF_FACTS).map((fact) => factCard(page, fact, [page.readingOf(fact)]));
  const onclick = (event) => event.target.replaceWith(...factCards(page, facts.slice(PAGE_OF_FACTS)));
  return facts.length > PAGE_OF_FACTS ? [...cards, element("button", { onclick }, page.words.more)] : cards;
}

function personPanel(page, id) {
  const { words } = page, person = page.people[id];
  const all = page.factsOf.get(id) ?? [], shown = all.filter((fact) => page.shown.has(fact));
  shown.sort((a, b) => page.readingOf(b).probability - page.readingOf(a).probability);
  const steps = page.around?.person === id ? page.around.steps : page.around ? null : 0;
  const scopes = [0, 1, 2, 3].map((count) => element("button", {
    ariaPressed: count === steps,
    onclick: () => page.change({ around: count ? { person: id, steps: count } : null }),
  }, count ? words.steps(count) : words.everyone));
  const about = [person.aliases.length && words.aliases(person.aliases), person.mentions && words.mentions(person.mentions)];
  return [
    element("h2", { lang: "zh" }, person.name),
    note(about.filter(Boolean).join(" · ")),
    all.length ? element("div", { className: "segments" }, ...scopes) : note(words.nothingFound),
    ...factCards(page, shown),
    shown.length < all.length && note(words.notShown(all.length - shown.length)),
  ];
}

function showPanel(page) {
  const { words, selection: { person, fact } } = page;
  const back = element("button", { onclick: () => page.select({}) }, words.back);
  const help = [words.help, page.hasKinship && words.arrowHelp, page.view === "tree" && words.treeHelp];
  const content =
    person !== undefined ? [back, ...personPanel(page, person)]
    : fact !== undefined ? [back, factCard(page, page.facts[fact], page.facts[fact].readings)]
    : [element("h2", {}, words.relations), note(help.filter(Boolean).join(" ")), ...factCards(page, [...page.shown])];
  byId("panel").replaceChildren(...content.filter(Boolean));
  byId("panel").scrollTop = 0;
}

const searchKey = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s·•・‧.]/g, "");

/** Finds people by any part of any of their names; whole names come first. */
function connectSearch(page) {
  const input = byId("search"), list = byId("matches");
  const keys = page.people.map((person) => [person.name, ...person.aliases, ...person.simplified].map(searchKey));
  let matches = [], active = 0;

  const choose = (person) => {
    input.value = "";
    find();
    page.goTo({ person });
  };
  const render = () => {
    const options = matches.slice(0, MOST_MATCHES).map((id, index) => element("div", {
      id: `match${index}`, role: "option", lang: "zh", ariaSelected: index === active, onclick: () => choose(id),
    }, page.people[id].name, " ", element("span", { className: "quiet" }, page.people[id].aliases.join("、"))));
    const rest = matches.length - options.length;
    list.replaceChildren(...options, ...(rest ? [note(page.words.moreMatches(rest))] : []));
    if (!matches.length) list.append(note(page.words.noMatch));
    list.hidden = !input.value.trim() || document.activeElement !== input;
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", `match${active}`);
  };
  const find = () => {
    const query = searchKey(input.value), whole = (id) => keys[id].includes(query);
    matches = [...keys.keys()].filter((id) => query && keys[id].some((key) => key.includes(query)));
    matches.sort((a, b) => whole(b) - whole(a));
    active = 0;
    render();
  };
  input.oninput = input.onfocus = find;
  input.onblur = render;
  list.onmousedown = (event) => event.preventDefault();  // The box keeps the focus, or the list would close unclicked.
  input.onkeydown = (event) => {
    // Enter and the arrows belong to the input method while it is composing.
    if (event.isComposing || !matches.length) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], count = Math.min(matches.length, MOST_MATCHES);
    if (event.key === "Enter") choose(matches[active]);
    if (!step) return;
    event.preventDefault();
    active = (active + step + count) % count;
    render();
  };
}
