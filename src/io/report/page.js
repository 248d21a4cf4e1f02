'use strict';
// Users' text goes into the page only as text nodes, and classes are known only by their numbers.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);

// In the order of Verdict in vision/confusion.h.
const VERDICTS = ['Missed', 'False', 'Wrong class', 'Poorly placed', 'Duplicate', 'Found', 'Ignored'];
const [MISSED, FALSE, WRONG_CLASS] = VERDICTS.keys();
const KINDS = VERDICTS.slice(0, 5);
const ANY = -1, NOTHING = -1, OTHERS = -2;
const STEPS = 100, FIRST_CLASSES = 25, MATRIX_CLASSES = 24, PICTURES_AT_ONCE = 12;

const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const ratio = (part, whole) => whole > 0 ? part / whole : 0;
const percent = share => `${(100 * share).toFixed(1)}%`;
const count = number => number.toLocaleString('en');
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
const f1 = (hits, boxes, objects) => ratio(2 * hits, boxes + objects);
const steps = length => Array.from({length}, (_, step) => step);

const classes = data.classes.map((each, id) => ({...each, id, name: each.name.trim() || `(class ${id})`, found: 0}));
for (const [truth, found, number] of data.confusion) if (truth === found) classes[truth].found = number;
const present = classes.filter(each => each.objects > 0 || sum(each.errors) > 0);
const labelled = classes.filter(each => each.objects > 0);
const filter = {classId: ANY, kind: ANY};

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A bdi element keeps right-to-left text from turning round what stands beside it.
function addName(parent, text) {
  return add(parent, 'bdi', {className: 'name', textContent: text, title: text});
}

function emptied(id) {
  byId(id).replaceChildren();
  return byId(id);
}

function choose(classId, kind) {
  Object.assign(filter, {classId, kind});
  byId('class').value = classId;
  byId('kind').value = kind;
  for (const row of byId('table').tBodies[0].rows) row.classList.toggle('chosen', Number(row.dataset.id) === classId);
  showCurves();
  showMatrix();
  showPictures(PICTURES_AT_ONCE);
}

function addLinkToPictures(cell, text, classId, kind) {
  const button = add(cell, 'button', {textContent: text, title: 'Show the pictures'});
  button.onclick = () => {
    choose(classId, kind);
    byId('pictures').focus();
    byId('pictures').scrollIntoView();
  };
  return button;
}

function showSummary() {
  const objects = sum(classes.map(each => each.objects)), found = sum(classes.map(each => each.found));
  const boxes = sum(data.confusion.map(([, foundAs, number]) => foundAs === NOTHING ? 0 : number));
  add(byId('subject'), 'bdi', {textContent: data.model});
  byId('subject').append(' on ');
  add(byId('subject'), 'bdi', {textContent: data.source});
  byId('subject').append(`: ${counted(data.pictures, 'picture')} with ${counted(objects, 'labelled object')}`);
  const unlabelled = classes.filter(each => each.objects === 0).length;
  if (unlabelled > 0) {
    byId('subject').append(`. Classes without objects (${unlabelled} here) count as 0 in the mAP at IoU ${data.iou}.`);
  }
  document.querySelector('.threshold').textContent = data.threshold;
  for (const [name, value] of [
    [`mAP at IoU ${data.iou}`, data.map],
    ...(data.cocoMap === null ? [] : [['mAP at IoU 0.5 to 0.95', data.cocoMap]]),
    [`Precision above ${data.threshold}`, ratio(found, boxes)],
    [`Recall above ${data.threshold}`, ratio(found, objects)],
    [`F1 above ${data.threshold}`, f1(found, boxes, objects)],
  ]) {
    const figure = add(byId('figures'), 'div');
    add(figure, 'dt', {textContent: name});
    add(figure, 'dd', {textContent: percent(value)});
  }
}

function showFlag() {
  const list = classes.filter(each => each.best).map(({best}) => `${best.word}=${best.threshold}`).join(',');
  byId('best').hidden = list === '';
  byId('flag').textContent = list.includes(' ') ? `-thresh '${list}'` : `-thresh ${list}`;
  byId('copy').onclick = () => {
    getSelection().selectAllChildren(byId('flag'));
    // The newer clipboard interface is missing from a page that is served without TLS.
    byId('copy').textContent = document.execCommand('copy') ? 'Copied' : 'Selected';
  };
}

// The table of classes. A value of -1 is one that the class does not have.

const COLUMNS = [
  {title: 'Class', value: each => each.id},
  {title: 'Objects', value: each => each.objects},
  {title: 'AP', value: each => each.objects > 0 ? each.ap : -1, bar: true},
  {title: 'Best F1', value: ({best, objects}) => best ? f1(best.hits, best.boxes, objects) : -1, bar: true},
  {title: 'At threshold', value: ({best}) => best ? best.threshold : -1},
  {title: 'Found', value: each => each.found},
  ...KINDS.map((title, kind) => ({title, kind, value: each => each.errors[kind]})),
];
const order = {column: COLUMNS[0], sign: 1, rows: FIRST_CLASSES};

function addClassRow(body, each) {
  const row = add(body, 'tr', {className: each.id === filter.classId ? 'chosen' : ''});
  row.dataset.id = each.id;
  const onclick = () => choose(filter.classId === each.id ? ANY : each.id, filter.kind);
  addName(add(add(row, 'th', {scope: 'row'}), 'button', {onclick}), each.name);
  for (const column of COLUMNS.slice(1)) {
    const cell = add(row, 'td'), value = column.value(each);
    if (value < 0) {
      cell.textContent = '\u2013';
    } else if (column.bar) {
      Object.assign(cell, {className: 'bar', textContent: percent(value)}).style.setProperty('--share', percent(value));
    } else if ('kind' in column && value > 0) {
      addLinkToPictures(cell, count(value), each.id, column.kind);
    } else {
      cell.textContent = count(value);
    }
  }
}

function showClasses() {
  const table = byId('table'), {column, sign, rows} = order;
  for (const [at, heading] of [...table.tHead.rows[0].cells].entries()) {
    heading.setAttribute('aria-sort', COLUMNS[at] !== column ? 'none' : sign > 0 ? 'ascending' : 'descending');
  }
  table.tBodies[0].replaceChildren();
  const sorted = [...present].sort((a, b) => sign * (column.value(a) - column.value(b)));
  for (const each of sorted.slice(0, rows)) addClassRow(table.tBodies[0], each);
  byId('more-classes').hidden = present.length <= FIRST_CLASSES;
  byId('more-classes').textContent = rows < present.length ? `Show all ${count(present.length)} classes` : 'Show fewer';
}

function startClasses() {
  const headings = add(add(byId('table'), 'thead'), 'tr');
  add(byId('table'), 'tbody');
  for (const column of COLUMNS) {
    add(add(headings, 'th', {scope: 'col'}), 'button', {textContent: column.title}).onclick = () => {
      Object.assign(order, {column, sign: order.column === column ? -order.sign : 'kind' in column ? -1 : 1});
      showClasses();
    };
  }
  byId('more-classes').onclick = () => {
    order.rows = order.rows === FIRST_CLASSES ? Infinity : FIRST_CLASSES;
    showClasses();
  };
  showClasses();
}

// The curves. A line has `points` from 0 to 1 on both axes, a `style`, and a `name` if it is in the key.

function drawChart(id, across, lines) {
  const addShape = (parent, tag, attributes, text = '') => {
    const shape = parent.appendChild(document.createElementNS('http://www.w3.org/2000/svg', tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    shape.textContent = text;
    return shape;
  };
  const x = value => 32 + 336 * value, y = value => 240 - 228 * value;
  const svg = addShape(emptied(id), 'svg', {viewBox: '0 0 380 280', role: 'img', 'aria-label': `Curves by ${across}`});
  for (const tick of [0, 0.2, 0.4, 0.6, 0.8, 1]) {
    addShape(svg, 'path', {class: 'grid', d: `M${x(tick)} ${y(0)}V${y(1)}M${x(0)} ${y(tick)}H${x(1)}`});
    addShape(svg, 'text', {x: x(tick), y: y(0) + 17}, tick);
    addShape(svg, 'text', {x: x(0) - 16, y: y(tick) + 4}, tick);
  }
  addShape(svg, 'text', {x: x(0.5), y: y(0) + 35}, across);
  const key = add(byId(id), 'p', {className: 'key'});
  for (const {points, style, name} of lines) {
    const d = points.map(([a, b], at) => `${at ? 'L' : 'M'}${x(a).toFixed(1)} ${y(b).toFixed(1)}`).join('');
    addShape(svg, 'path', {class: style, d});
    if (name) add(add(key, 'span', {className: style}), 'span', {textContent: name});
  }
}

function showCurves() {
  const one = classes[filter.classId], chosen = one ? [one] : present;
  const curve = (length, value) => steps(Math.min(length, STEPS + 1)).map(step => [step / STEPS, value(step)]);
  const precisions = some => curve(Math.max(0, ...some.map(each => each.precisions.length)) + 1,
    step => ratio(sum(some.map(each => each.precisions[step] || 0)), 1000 * some.length));
  const faint = labelled.length > 1 ? labelled.slice(0, 100) : [];
  drawChart('by-recall', 'Recall', [
    ...faint.map((each, at) => ({points: precisions([each]), style: 'faint', name: at ? '' : 'Single classes'})),
    {points: precisions(one ? chosen : labelled), style: 'first',
      name: one ? `The chosen class: AP ${percent(one.ap)}` : 'Mean of the labelled classes'},
  ]);

  const total = list => steps(STEPS + 1).map(step => sum(chosen.map(each => each[list][step] || 0)));
  const hits = total('hits'), boxes = total('boxes'), objects = sum(chosen.map(each => each.objects));
  const best = one && one.best, mark = best ? Number(best.threshold) : data.threshold;
  drawChart('by-threshold', 'Threshold', [
    {points: curve(boxes.indexOf(0), step => hits[step] / boxes[step]), style: 'first', name: 'Precision'},
    {points: curve(Infinity, step => ratio(hits[step], objects)), style: 'second', name: 'Recall'},
    {points: curve(Infinity, step => f1(hits[step], boxes[step], objects)), style: 'plain', name: 'F1'},
    {points: [[mark, 0], [mark, 1]], style: 'mark', name: best ? `Best F1 at ${mark}` : `Counted at ${mark}`},
  ]);
}

// The confusion matrix.

// If not all fit: the chosen class and those that it is confused with, then the classes with the most errors.
function matrixClasses() {
  const errors = new Map(), shared = new Map([[filter.classId, Infinity]]);
  const raise = (map, id, by) => map.set(id, (map.get(id) || 0) + by);
  for (const [truth, found, number] of data.confusion) {
    for (const [id, other] of [[truth, found], [found, truth]]) {
      if (id !== NOTHING) raise(errors, id, id === other ? 0 : number);
      if (other === filter.classId && other !== NOTHING) raise(shared, id, number);
    }
  }
  const ranked = [...errors.keys()].sort((a, b) => (shared.get(b) || 0) - (shared.get(a) || 0) || errors.get(b) - errors.get(a));
  const ids = ranked.slice(0, MATRIX_CLASSES).sort((a, b) => a - b), all = ids.length === ranked.length;
  byId('matrix-note').textContent = all ? '' : `${ids.length} of ${count(ranked.length)} classes fit; choose a class to see its own.`;
  return all ? [...ids, NOTHING] : [...ids, OTHERS, NOTHING];
}

function showMatrix() {
  const ids = matrixClasses(), counts = ids.map(() => ids.map(() => 0));
  const place = id => ids.indexOf(ids.includes(id) ? id : OTHERS);
  for (const [truth, found, number] of data.confusion) counts[place(truth)][place(found)] += number;
  const title = id => id === NOTHING ? '(nothing)' : id === OTHERS ? '(others)' : classes[id].name;
  const headings = add(add(emptied('matrix'), 'thead'), 'tr'), body = add(byId('matrix'), 'tbody');
  add(headings, 'th');
  for (const [at, truth] of ids.entries()) {
    addName(add(headings, 'th', {scope: 'col'}), title(truth));
    const row = add(body, 'tr'), total = sum(counts[at]);
    addName(add(row, 'th', {scope: 'row'}), title(truth));
    for (const [column, found] of ids.entries()) {
      const number = counts[at][column], cell = add(row, 'td', {className: truth === found ? 'right' : ''});
      if (number === 0) continue;
      cell.style.setProperty('--share', 0.1 + 0.9 * number / total);
      const classId = truth === NOTHING ? found : truth;
      if (truth === found || classId === OTHERS) {
        cell.textContent = count(number);
        continue;
      }
      const kind = truth === NOTHING ? FALSE : found === NOTHING ? MISSED : WRONG_CLASS;
      const mixed = classes[classId].errors[kind] < number;
      // The table of classes leads to the same pictures, with far fewer stops for the Tab key.
      addLinkToPictures(cell, count(number), classId, mixed ? ANY : kind).tabIndex = -1;
    }
  }
}

// The pictures. Each of `boxes` is a Judgement: its verdict, the label's class and edges, and the box's with its score.

const passes = (classId, kind) =>
  kind < KINDS.length && [ANY, classId].includes(filter.classId) && [ANY, kind].includes(filter.kind);
const inFilter = ([verdict, truth, , found]) => passes(truth === NOTHING ? found : truth, verdict);
let listed = [], viewed = 0;

function errorsByKind(picture) {
  if (filter.classId === ANY) return picture.kinds.map((number, kind) => passes(ANY, kind) ? number : 0);
  return KINDS.map((_, kind) => sum(picture.errors.map(([id, own, number]) => own === kind && passes(id, kind) ? number : 0)));
}

function addScene(parent, picture, mostCaptions) {
  const scene = add(parent, 'span', {className: 'scene'});
  scene.style.setProperty('--shape', Math.min(Math.max(picture.width / picture.height, 0.1), 10));
  if (picture.jpeg) add(scene, 'img', {src: `data:image/jpeg;base64,${picture.jpeg}`, alt: ''});
  const chosen = picture.boxes.filter(inFilter);
  for (const judged of [...picture.boxes.filter(each => !inFilter(each)), ...chosen]) {
    const [verdict, truth, truthEdges, found, boxEdges, score] = judged, other = !inFilter(judged);
    for (const [role, id, edges, before] of [['truth', truth, truthEdges, ''], ['box', found, boxEdges, `${score}% `]]) {
      if (id === NOTHING) continue;
      const [left, top, right, bottom] = edges.map(units => units / 100);
      const box = add(scene, 'span', {className: `${role} verdict${verdict}${other ? ' other' : ''}${left > 70 ? ' late' : ''}`});
      box.title = `${VERDICTS[verdict]}: ${before}${classes[id].name}`;
      Object.assign(box.style, {left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%`});
      if (!other && chosen.length <= mostCaptions) add(box, 'bdi', {textContent: before + classes[id].name});
    }
  }
}

function addTags(parent, picture) {
  const tags = add(parent, 'div', {className: 'tags'});
  for (const [kind, number] of errorsByKind(picture).entries()) {
    if (number > 0) add(tags, 'span', {className: `verdict${kind}`, textContent: `${KINDS[kind]}: ${count(number)}`});
  }
  if (picture.undrawn > 0) tags.append(`${count(picture.undrawn)} more are not drawn`);
}

function view(at) {
  viewed = (at + listed.length) % listed.length;
  const picture = listed[viewed];
  addScene(emptied('view'), picture, 60);
  add(add(byId('view'), 'p'), 'bdi', {textContent: picture.path}).after(` (${viewed + 1} of ${listed.length})`);
  addTags(byId('view'), picture);
  const list = add(byId('view'), 'ul');
  for (const [verdict, truth, , found, , score] of picture.boxes.filter(inFilter)) {
    const item = add(list, 'li', {className: `verdict${verdict}`, textContent: `${VERDICTS[verdict]}: `});
    add(item, 'bdi', {textContent: classes[truth === NOTHING ? found : truth].name});
    if (verdict === WRONG_CLASS) add(item, 'bdi', {textContent: classes[found].name}).before(' taken for ');
    if (found !== NOTHING) item.append(`, ${score}%`);
  }
  if (!byId('viewer').open) byId('viewer').showModal();
}

function showPictures(most) {
  const ranked = data.gallery.map(picture => ({picture, errors: sum(errorsByKind(picture))}));
  listed = ranked.filter(each => each.errors > 0).sort((a, b) => b.errors - a.errors).map(each => each.picture);
  const all = sum(classes.map(each => sum(each.errors.filter((_, kind) => passes(each.id, kind)))));
  byId('status').textContent = all === 0 ? 'There are no such errors.' :
    `${counted(all, 'error')} in all. The page holds ${counted(listed.length, 'picture')} with ` +
    `${count(sum(ranked.map(each => each.errors)))} of them.`;
  emptied('gallery');
  for (const [at, picture] of listed.slice(0, most).entries()) {
    const figure = add(byId('gallery'), 'figure'), button = add(figure, 'button', {onclick: () => view(at)});
    button.setAttribute('aria-label', `Enlarge ${picture.path}`);
    addScene(button, picture, 4);
    const caption = add(figure, 'figcaption');
    addName(caption, picture.path.split('/').pop()).title = picture.path;
    addTags(caption, picture);
  }
  byId('more-pictures').hidden = listed.length <= most;
  byId('more-pictures').onclick = () => {
    showPictures(most + 2 * PICTURES_AT_ONCE);
    byId('gallery').children[most].firstChild.focus();
  };
}

function startControls() {
  byId('class').add(new Option('All classes', ANY));
  for (const each of present) byId('class').add(new Option(each.name.slice(0, 80), each.id));
  byId('kind').add(new Option('All errors', ANY));
  for (const [kind, name] of KINDS.entries()) byId('kind').add(new Option(name, kind));
  byId('class').onchange = byId('kind').onchange = () => choose(Number(byId('class').value), Number(byId('kind').value));
  for (const [verdict, name] of VERDICTS.entries()) add(byId('key'), 'span', {className: `verdict${verdict}`, textContent: name});
  for (const role of ['truth', 'box', 'other']) {
    const box = Object.assign(byId(`show-${role}`), {checked: true});
    box.onchange = () => document.body.classList.toggle(`hide-${role}`, !box.checked);
  }
  byId('close').onclick = () => byId('viewer').close();
  byId('previous').onclick = () => view(viewed - 1);
  byId('next').onclick = () => view(viewed + 1);
  byId('viewer').onkeydown = ({key}) => {
    if (key === 'ArrowLeft' || key === 'ArrowRight') view(viewed + (key === 'ArrowLeft' ? -1 : 1));
  };
}

showSummary();
showFlag();
startClasses();
startControls();
choose(ANY, ANY);
