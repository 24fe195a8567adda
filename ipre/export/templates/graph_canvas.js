// The drawing, on vis-network. Text is painted on a canvas, so it cannot become markup.

const UNIT = 104;  // pixels for the room of one name, at full size
const NAME_SIZE = 17, TAG_SIZE = 11, SMALLEST_TEXT = 9, LONGEST_LABEL = 22;
const CROWD = 200;  // people
const PERSON_COLOURS = { background: "#ffffff", border: "#8995aa" };
const SELECTED_COLOURS = { background: "#ffe9a8", border: "#b8860b" };
const PAPER = "#fafbfd", INK = "#1d2430";

function clipped(text) {
  const characters = [...text.replace(/\s+/g, " ")];
  return characters.length > LONGEST_LABEL ? `${characters.slice(0, LONGEST_LABEL - 1).join("")}…` : characters.join("");
}

class Canvas {
  /** `onSelect` gets {person}, {fact} or {}; `onOpen` gets a person who was double-clicked. */
  constructor(container, onSelect, onOpen) {
    this.container = container;
    this.face = getComputedStyle(container).fontFamily;
    this.nodes = new vis.DataSet();
    this.edges = new vis.DataSet();
    this.drawn = new Map([[this.nodes, new Map()], [this.edges, new Map()]]);
    this.people = [];
    this.rows = [];
    this.tags = [];
    this.lit = null;
    const scaling = { label: { drawThreshold: SMALLEST_TEXT + 1 } };
    this.network = new vis.Network(container, { nodes: this.nodes, edges: this.edges }, {
      physics: false,
      layout: { improvedLayout: false, randomSeed: 0 },
      interaction: { selectConnectedEdges: false },
      nodes: {
        shape: "box", margin: { top: 7, right: 10, bottom: 6, left: 10 }, shapeProperties: { borderRadius: 9 }, scaling,
        color: { ...PERSON_COLOURS, highlight: SELECTED_COLOURS }, labelHighlightBold: false,
        font: { face: this.face, size: NAME_SIZE, color: INK },
      },
      edges: {
        scaling, smooth: false, selectionWidth: 1, labelHighlightBold: false,
        font: { face: this.face, size: 15, strokeWidth: 0, background: PAPER },
      },
    });
    // Arrowheads take half of a frame's time, also when they are too small to see. The library has no option for that.
    const { renderer } = this.network, drawArrows = renderer._drawArrows.bind(renderer);
    renderer._drawArrows = (context) => this.network.getScale() > 0.2 && drawArrows(context);
    const personAt = ({ pointer: { DOM: at } }) =>
      this.tags.find((tag) => Math.abs(tag.x - at.x) < tag.width / 2 && Math.abs(tag.y - at.y) < TAG_SIZE)?.id
      ?? this.network.getNodeAt(at);
    this.network.on("click", (event) => {
      const person = personAt(event);
      const fact = event.items.find((item) => "edgeId" in item)?.edgeId ?? this.network.getEdgeAt(event.pointer.DOM);
      onSelect(person === undefined ? { fact } : { person });
    });
    this.network.on("doubleClick", (event) => personAt(event) === undefined || onOpen(personAt(event)));
    this.network.on("beforeDrawing", (context) => this.drawRows(context));
    this.network.on("afterDrawing", (context) => {
      this.drawLit(context);
      this.drawTags(context);
    });
  }

  /** `people` are {id, name, place}, the most important first; `lines` say how each fact looks. */
  show(people, lines, rows) {
    const nodes = people.map(({ id, name, place: [x, y] }) => ({ id, label: clipped(name), x: x * UNIT, y: y * UNIT }));
    const edges = lines.map(({ id, from, to, label, colour, probability, mutual, bend, dashed, faint }) => {
      const sureness = Math.max(0, 2 * probability - 1);
      return {
        id, from, to,
        label: faint ? "\u200b" : clipped(label),  // An empty label would leave the old one standing.
        width: 1.3 + (faint ? 1 : 3.2) * sureness ** 2,
        color: { color: colour, highlight: colour, opacity: faint ? 0.35 : 0.55 + 0.45 * sureness },
        font: { color: colour },
        arrows: { to: { enabled: !mutual, scaleFactor: 0.45 } },
        dashes: dashed,
        smooth: { enabled: bend !== 0, type: bend < 0 ? "curvedCCW" : "curvedCW", roundness: Math.abs(bend) },
      };
    });
    // The library may draw during an update, when these would name items that it does not have.
    Object.assign(this, { lit: null, people: [] });
    this.update(this.nodes, nodes);
    this.update(this.edges, edges);
    Object.assign(this, { people: nodes, rows });
  }

  /** Only what has changed is sent to the library, which keeps filtering quick and a dragged person in place. */
  update(dataSet, items) {
    const before = this.drawn.get(dataSet), after = new Map(items.map((item) => [item.id, JSON.stringify(item)]));
    dataSet.remove([...before.keys()].filter((id) => !after.has(id)));
    dataSet.update(items.filter((item) => before.get(item.id) !== after.get(item.id)));
    this.drawn.set(dataSet, after);
  }

  /** Marks `person`, and lets all but the facts `lit` and their people fade. */
  select(person, lit) {
    const selected = this.nodes.get(person ?? -1) ? [person] : [];
    const people = new Set([...selected, ...this.edges.get(lit).flatMap((edge) => [edge.from, edge.to])]);
    this.lit = people.size ? { person, people, facts: lit } : null;
    this.network.setSelection({ nodes: selected, edges: lit });
  }

  fit() {
    const places = Object.values(this.network.getPositions());
    if (!places.length) return;
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => {
      const sorted = places.map((place) => place[axis]).sort((a, b) => a - b);
      return [sorted[0] - (axis === "x" && this.rows.length ? UNIT : 0), sorted.at(-1)];
    });
    const { clientWidth: width, clientHeight: height } = this.container;
    const scale = Math.min(1.25, (width - 50) / (right - left + UNIT), (height - 110) / (bottom - top + UNIT / 2));
    this.network.moveTo({ position: { x: (left + right) / 2, y: (top + bottom) / 2 }, scale });
  }

  zoom(factor) {
    this.network.moveTo({ scale: this.network.getScale() * factor });
  }

  /** Brings the people into the middle, large enough to read, unless they can be read already. */
  reveal(people) {
    const places = Object.values(this.network.getPositions(people)), scale = this.network.getScale();
    const inSight = ({ x, y }) => x > 30 && y > 30 && x < this.container.clientWidth - 30 && y < this.container.clientHeight - 30;
    if (!places.length || (scale >= 0.7 && places.every((place) => inSight(this.network.canvasToDOM(place))))) return;
    const position = { x: mean(places.map((place) => place.x)), y: mean(places.map((place) => place.y)) };
    const span = Math.hypot(places[0].x - places.at(-1).x, places[0].y - places.at(-1).y) + UNIT;
    const fitting = Math.min(this.container.clientWidth, this.container.clientHeight) / span;
    this.network.moveTo({ position, scale: Math.min(fitting, Math.max(scale, 0.8)) });
  }

  drawRows(context) {
    const scale = this.network.getScale(), readable = scale > 0.25;
    Object.assign(context, { font: `${Math.max(13, SMALLEST_TEXT / scale)}px ${this.face}`, textAlign: "left", textBaseline: "middle" });
    for (const { label, left, right, y } of this.rows) {
      context.fillStyle = "#eef1f7";
      context.fillRect((left - 1.45) * UNIT, (y - 0.26) * UNIT, (right - left + 2) * UNIT, 0.52 * UNIT);
      context.fillStyle = "#5d6779";
      if (readable) context.fillText(label, (left - 1.38) * UNIT, y * UNIT);
    }
  }

  /** A veil with the selection drawn again on top. Restyling every other item instead takes long in a large graph. */
  drawLit(context) {
    if (!this.lit) return;
    const corner = this.network.DOMtoCanvas({ x: 0, y: 0 }), scale = this.network.getScale();
    context.fillStyle = PAPER + (this.people.length > CROWD ? "c0" : "80");
    context.fillRect(corner.x, corner.y, this.container.clientWidth / scale, this.container.clientHeight / scale);
    const { nodes, edges } = this.network.body;
    for (const id of this.lit.facts) edges[id].draw(context);
    for (const id of this.lit.facts) edges[id].drawArrows(context);
    for (const id of this.lit.people) nodes[id].draw(context);
  }

  /** When names are too small to read, as many as fit are written larger, as on a map: the most important first. */
  drawTags(context) {
    this.tags = [];
    const scale = this.network.getScale();
    if (NAME_SIZE * scale >= SMALLEST_TEXT) return;
    const places = this.network.getPositions(), corner = this.network.DOMtoCanvas({ x: 0, y: 0 });
    const rank = ({ id }) => (id === this.lit?.person ? 0 : this.lit?.people.has(id) ? 1 : 2);
    const margin = this.people.length > CROWD ? 26 : -2;
    context.save();
    context.translate(corner.x, corner.y);
    context.scale(1 / scale, 1 / scale);
    Object.assign(context, { font: `${TAG_SIZE}px ${this.face}`, textAlign: "center", textBaseline: "middle", lineWidth: 1 });
    for (const person of [...this.people].sort((a, b) => rank(a) - rank(b))) {
      const { x, y } = this.network.canvasToDOM(places[person.id]), room = rank(person) < 2 ? 0 : margin;
      if (x < 0 || y < 0 || x > this.container.clientWidth || y > this.container.clientHeight) continue;
      const width = (person.width ??= context.measureText(person.label).width + 8), height = TAG_SIZE + 7;
      const covers = (tag) => Math.abs(tag.x - x) < (tag.width + width) / 2 + room && Math.abs(tag.y - y) < height + room;
      if (this.tags.some(covers)) continue;
      this.tags.push({ id: person.id, x, y, width });
      const { background, border } = rank(person) ? PERSON_COLOURS : SELECTED_COLOURS, faded = this.lit && rank(person) === 2;
      Object.assign(context, { fillStyle: background, strokeStyle: faded ? "#d5dae3" : border });
      context.beginPath();
      context.roundRect(x - width / 2, y - height / 2, width, height, 5);
      context.fill();
      context.stroke();
      context.fillStyle = faded ? "#9aa3b2" : INK;
      context.fillText(person.label, x, y + 1);
    }
    context.restore();
  }
}
