// The layouts that depend on what the reader has chosen. A place is [x, y], where 1 is the room that a name needs.
// Facts come the most probable first, and each has a head, a tail and, if it is one of IPRE's, a generation.

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const otherEnd = (fact, person) => (fact.head === person ? fact.tail : fact.head);

function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

const byPerson = (facts) => grouped(facts, (fact) => [fact.head, fact.tail]);

/** Breadth first: for each person within `steps` of `start`, the distance and the fact by which they were reached. */
function reach(factsOf, start, steps = Infinity) {
  const reached = new Map([[start, { distance: 0 }]]);
  for (const [person, { distance }] of reached) {
    if (distance === steps) break;
    for (const fact of factsOf.get(person) ?? []) {
      const other = otherEnd(fact, person);
      if (!reached.has(other)) reached.set(other, { distance: distance + 1, fact });
    }
  }
  return reached;
}

/** Each fact that joins two people whom the facts before it have not joined. */
function spanningForest(facts) {
  const leaders = new Map();
  const leader = (person) => {
    let top = person;
    while (leaders.has(top)) top = leaders.get(top);
    if (top !== person) leaders.set(person, top);
    return top;
  };
  return facts.filter((fact) => {
    const [first, second] = [leader(fact.head), leader(fact.tail)];
    return first !== second && leaders.set(second, first);
  });
}

/** The connected groups of `people`, each as `reach` gives it. */
function components(people, facts) {
  const factsOf = byPerson(facts), seen = new Set(), found = [];
  for (const person of people) {
    if (seen.has(person)) continue;
    found.push(reach(factsOf, person));
    for (const member of found.at(-1).keys()) seen.add(member);
  }
  return found;
}

/** Rings around the first person of `reached`. Each one shares their slice of the circle among those beyond them. */
function ringLayout(reached) {
  const [centre, ...others] = reached.keys();
  const inner = (person) => otherEnd(reached.get(person).fact, person);
  const beyond = grouped(others, (person) => [inner(person)]);
  const shares = new Map();
  for (const person of [...others.reverse(), centre]) {
    shares.set(person, (beyond.get(person) ?? []).reduce((sum, outer) => sum + shares.get(outer), 0) || 1);
  }
  const total = shares.get(centre), rings = reached.get(others[0] ?? centre).distance;
  const radius = (distance) => (distance / rings) ** 0.7 * Math.max(1.7 * rings ** 0.8, total / 7);
  const places = new Map([[centre, [0, 0]]]), starts = new Map([[centre, -0.5]]);
  for (const person of others.reverse()) {
    const start = starts.get(inner(person)), share = shares.get(person);
    starts.set(inner(person), start + share).set(person, start);
    const angle = (2 * Math.PI * (start + share / 2)) / total, length = radius(reached.get(person).distance);
    places.set(person, [1.2 * length * Math.cos(angle), length * Math.sin(angle)]);
  }
  return places;
}

/** Each family in rows by generation, the eldest on top. The surest facts decide the generations. */
function familyLayout(people, facts) {
  const generations = new Map(), factsOf = byPerson(facts);
  const families = components(people, spanningForest(facts)).sort((a, b) => b.size - a.size).map((reached) => {
    for (const [person, { fact }] of reached) {
      const step = fact && (person === fact.tail ? -fact.generation : fact.generation);
      generations.set(person, fact ? generations.get(otherEnd(fact, person)) + step : 0);
    }
    return familyRows([...reached.keys()], factsOf, generations);
  });

  const area = families.reduce((sum, family) => sum + (family.width + 2.5) * (family.height + 1.5), 0);
  const pageWidth = Math.max(Math.sqrt(1.5 * area), families[0]?.width ?? 0);
  const places = new Map(), rows = [];
  let left = 0, top = 0, tallest = 0;
  for (const family of families) {
    if (left && left + family.width > pageWidth) [left, top, tallest] = [0, top + tallest, 0];
    for (const [person, [x, y]] of family.places) places.set(person, [left + x, top + y]);
    if (family.rows.length > 1) {
      rows.push(...family.rows.map((row) => ({ ...row, left, right: left + family.width, y: top + row.y })));
    }
    [left, tallest] = [left + family.width + 2.5, Math.max(tallest, family.height + 1.5)];
  }
  return { places, rows, generations };
}

/** One family. Spouses stay side by side, and sweeps move each couple towards its parents and then its children. */
function familyRows(members, factsOf, generations) {
  const SPACING = 1.5;
  const level = (fact) => generations.get(fact.head) === generations.get(fact.tail);
  const marriages = members.flatMap((person) => factsOf.get(person) ?? []).filter((f) => f.kind === "spouse" && level(f));
  const x = new Map(members.map((person, index) => [person, index]));
  const couples = components(members, marriages).map((reached) => {
    const [first, ...spouses] = reached.keys();
    return { people: spouses.length > 1 ? [spouses[0], first, ...spouses.slice(1)] : [first, ...spouses] };
  });
  const rows = [...grouped(couples, (couple) => [generations.get(couple.people[0])])].sort((a, b) => a[0] - b[0]);

  const pull = (people, direction) => {
    const side = (fact, person) => Math.sign(generations.get(otherEnd(fact, person)) - generations.get(person));
    const ties = people.flatMap((person) => (factsOf.get(person) ?? []).map((fact) => ({ fact, person })));
    const hasLine = ties.some(({ fact }) => fact.kind === "parent");
    const choices = [
      ({ fact, person }) => fact.kind === "parent" && side(fact, person) === direction,
      ({ fact }) => !hasLine && fact.kind !== "spouse",
    ];
    const chosen = choices.map((choice) => ties.filter(choice)).find((found) => found.length) ?? [];
    return mean((chosen.length ? chosen.map((tie) => otherEnd(tie.fact, tie.person)) : people).map((p) => x.get(p)));
  };
  for (let sweep = 0; sweep < 12; sweep++) {
    const direction = sweep % 2 ? 1 : -1;
    for (const [, row] of direction < 0 ? rows : [...rows].reverse()) {
      for (const couple of row) couple.wanted = pull(couple.people, direction);
      row.sort((a, b) => a.wanted - b.wanted);
      const wanted = row.flatMap(({ people, wanted }) => people.map((_, i) => wanted + (i - (people.length - 1) / 2) * SPACING));
      const spread = spacedOut(wanted, SPACING);
      row.flatMap((couple) => couple.people).forEach((person, index) => x.set(person, spread[index]));
    }
  }

  const sorted = [...x.values()].sort((a, b) => a - b), width = sorted.at(-1) - sorted[0];
  const eldest = rows[0][0], depth = rows.at(-1)[0] - eldest;
  const gap = Math.max(1.5, width / (4 * depth + 4));  // Far enough apart that the lines of a wide family are not flat.
  return {
    places: new Map(members.map((person) => [person, [x.get(person) - sorted[0], (generations.get(person) - eldest) * gap]])),
    rows: rows.map(([generation]) => ({ number: generation - eldest + 1, y: (generation - eldest) * gap })),
    width,
    height: depth * gap,
  };
}

/** The positions nearest to `wanted` that keep its order and lie `spacing` apart: pool-adjacent-violators. */
function spacedOut(wanted, spacing) {
  const pools = [];
  wanted.forEach((position, index) => {
    const pool = { sum: position - index * spacing, size: 1 };
    while (pools.length && pools.at(-1).sum / pools.at(-1).size > pool.sum / pool.size) {
      const { sum, size } = pools.pop();
      pool.sum += sum;
      pool.size += size;
    }
    pools.push(pool);
  });
  return pools.flatMap(({ sum, size }) => Array(size).fill(sum / size)).map((base, index) => base + index * spacing);
}
