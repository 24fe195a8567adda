// The page's state: what the reader has chosen, and which facts and people follow from it.

class Page {
  constructor({ source, people, places, relations, facts }) {
    Object.assign(this, { source, people, places });
    this.facts = facts.map(({ readings: numbered, evidence }, id) => {
      const readings = numbered.map((reading) => ({ ...reading, relation: relations[reading.relation] }));
      const [{ head, tail, probability, relation }, back] = readings, { kind, generation } = relation;
      const mutual = relation.mutual || relation === back?.relation;
      return { id, head, tail, probability, kind, generation, mutual, readings, evidence };
    });
    this.factsOf = byPerson(this.facts);
    this.kinds = kindsOf(this.facts);
    this.hasKinship = this.facts.some((fact) => fact.generation !== null);

    this.language = navigator.language.toLowerCase().startsWith("zh") ? "zh" : "en";
    this.view = "network";
    this.around = null;
    this.selection = {};
    this.hiddenKinds = new Set();
    this.least = Math.floor(100 * Math.min(0.5, this.facts.at(-1)?.probability ?? 0.5)) / 100;

    const open = (person) => this.change({ around: { person, steps: 1 }, selection: { person } });
    this.canvas = new Canvas(byId("canvas"), (selection) => this.select(selection), open);
    this.connectControls();
    connectSearch(this);
    this.change({});
    this.canvas.fit();
  }

  get words() {
    return WORDS[this.language];
  }

  /** The reading that starts from `person`, if the model gave one, or else the surer one. */
  readingOf(fact, person = this.selection.person) {
    return fact.readings.find((reading) => reading.head === person) ?? fact.readings[0];
  }

  connectControls() {
    for (const view of ["network", "tree"]) byId(view).onclick = () => this.change({ view });
    byId("views").hidden = ![...this.kinds.values()].some((kind) => kind.family);
    byId("language").onclick = () => this.change({ language: this.language === "zh" ? "en" : "zh" });
    byId("everyone").onclick = () => this.change({ around: null });
    byId("zoomIn").onclick = () => this.canvas.zoom(1.4);
    byId("zoomOut").onclick = () => this.canvas.zoom(1 / 1.4);
    byId("fit").onclick = () => this.canvas.fit();
    Object.assign(byId("confidence"), { min: this.least, value: this.least });
    byId("confidence").oninput = (event) => this.change({ least: event.target.valueAsNumber });
    for (const [key, kind] of this.kinds) {
      const onchange = () => {
        this.hiddenKinds[kind.box.checked ? "delete" : "add"](key);
        this.change({});
      };
      kind.box = element("input", { type: "checkbox", checked: true, onchange });
      kind.caption = element("span", {});
      const count = element("span", { className: "quiet" }, String(kind.count));
      byId("kinds").append(element("label", { style: `--kind: ${kind.colour}` }, kind.box, kind.caption, count));
    }
  }

  change(choices) {
    Object.assign(this, choices);
    const tree = this.view === "tree";
    let facts = this.facts.filter(({ kind, probability }) =>
      probability >= this.least && !this.hiddenKinds.has(kind) && (!tree || this.kinds.get(kind).family));
    const reached = this.around && reach(byPerson(facts), this.around.person, this.around.steps);
    if (reached) facts = facts.filter((fact) => reached.has(fact.head) && reached.has(fact.tail));
    const people = [...(reached ?? byPerson(facts)).keys()].sort((a, b) => a - b);
    const family = tree ? familyLayout(people, facts) : null;
    const places = family?.places ?? (reached ? ringLayout(reached) : new Map(this.places.entries()));

    this.shown = new Set(facts);
    this.canvas.show(
      people.map((id) => ({ id, name: this.people[id].name, place: places.get(id) })),
      this.lines(facts, places, family?.generations),
      (family?.rows ?? []).map((row) => ({ ...row, label: this.words.generation(row.number) })),
    );
    this.showControls(people.length);
    this.select(this.shown.has(this.facts[this.selection.fact]) ? this.selection : { person: this.selection.person });
    // The whole network keeps its places under a filter; the other layouts move.
    if (!("language" in choices) && (tree || reached || "view" in choices || "around" in choices)) this.canvas.fit();
  }

  /** How each fact is drawn. `generations` is given in the family tree. */
  lines(facts, places, generations) {
    const pairKey = ({ head, tail }) => `${Math.min(head, tail)} ${Math.max(head, tail)}`;
    const ofPair = grouped(facts, (fact) => [pairKey(fact)]);
    // In the tree, a relation that parents and spouses already account for steps back.
    const close = (fact) => fact.kind === "parent" || fact.kind === "spouse";
    const needed = generations && new Set(spanningForest([...facts.filter(close), ...facts.filter((f) => !close(f))]));
    return facts.map((fact) => {
      const { head, tail, relation } = this.readingOf(fact, this.around?.person ?? null);
      const parallel = ofPair.get(pairKey(fact)), [[x1, y1], [x2, y2]] = [places.get(head), places.get(tail)];
      const fan = 0.4 * (parallel.indexOf(fact) - (parallel.length - 1) / 2) * (head < tail ? 1 : -1);
      // A line along a row, or across one, arches past the people who stand between its ends.
      const span = Math.hypot(x1 - x2, y1 - y2), rowsApart = generations && Math.abs(generations.get(head) - generations.get(tail));
      const passes = rowsApart > 1 || (rowsApart === 0 && span > 1.8);
      const arch = passes ? (x2 < x1 ? -1 : 1) * Math.min(0.3, 1 / span) : 0;
      const dashed = Boolean(generations) && generations.get(fact.head) - generations.get(fact.tail) !== fact.generation;
      const faint = Boolean(generations) && !dashed && !close(fact) && !needed.has(fact);
      const { id, colour, probability, mutual } = fact;
      return { id, colour, probability, mutual, dashed, faint, from: head, to: tail, label: relation[this.language], bend: fan || arch };
    });
  }

  showControls(peopleShown) {
    const { words } = this;
    document.documentElement.lang = this.language;
    for (const node of document.querySelectorAll("[data-word]")) node.textContent = words[node.dataset.word];
    for (const node of document.querySelectorAll("[data-hint]")) node.title = node.ariaLabel = words[node.dataset.hint];
    byId("search").placeholder = byId("search").ariaLabel = words.search;
    for (const view of ["network", "tree"]) byId(view).ariaPressed = this.view === view;
    byId("least").value = this.least.toFixed(2);
    for (const kind of this.kinds.values()) {
      kind.caption.textContent = kind[this.language];
      kind.box.disabled = this.view === "tree" && !kind.family;
    }
    byId("counts").textContent = words.counts(peopleShown, this.shown.size);
    byId("message").textContent = peopleShown ? "" : this.facts.length ? words.nothingShown : words.nothingFound;
    byId("everyone").hidden = !this.around;
    if (this.around) byId("everyone").textContent = `${words.around(this.people[this.around.person].name, this.around.steps)}  ×`;
  }

  select(selection) {
    this.selection = selection;
    const facts = this.factsOf.get(selection.person) ?? [this.facts[selection.fact]];
    this.canvas.select(selection.person, facts.filter((fact) => this.shown.has(fact)).map((fact) => fact.id));
    showPanel(this);
  }

  /** Selects from the search or the panel, and brings the selection into sight. A neighbourhood moves along. */
  goTo(selection) {
    const { person } = selection, fact = this.facts[selection.fact];
    if (this.around && this.factsOf.has(person)) return this.change({ around: { ...this.around, person }, selection });
    this.select(selection);
    this.canvas.reveal(fact ? [fact.head, fact.tail] : [person]);
  }
}

/** The kinds that occur: IPRE's in their order, then the user's own labels by frequency. Gives each fact its colour. */
function kindsOf(facts) {
  const palette = [...KINDS.values()].map((kind) => kind.colour), order = [...KINDS.keys()];
  const rank = ([key, [first]]) => (first.generation === null ? order.length : order.indexOf(key));
  const groups = [...grouped(facts, (fact) => [fact.kind])].sort((a, b) => rank(a) - rank(b) || b[1].length - a[1].length);
  const free = palette.filter((_, index) => !groups.some((group) => rank(group) === index));
  return new Map(groups.map(([key, own], index) => {
    const { zh, en, generation } = own[0].readings[0].relation;
    const kind = generation === null ? { zh, en, colour: free.shift() ?? hueColour(index * 137.5), family: false } : KINDS.get(key);
    for (const fact of own) fact.colour = kind.colour;
    return [key, { ...kind, count: own.length }];
  }));
}

/** As #rrggbb, which vis-network needs in order to apply an opacity. */
function hueColour(hue) {
  const context = document.createElement("canvas").getContext("2d");
  context.fillStyle = `hsl(${hue}, 60%, 38%)`;
  return context.fillStyle;
}

const page = new Page(JSON.parse(byId("graph").textContent));
