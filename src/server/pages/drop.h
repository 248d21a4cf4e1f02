// The service's page at /. It holds none of the user's text: that comes from the API, and goes in only as text nodes.
#pragma once

#include <string_view>

namespace detector::server {

inline constexpr std::string_view kDropPage = R"page(<style>
  main { flex: 3 1 480px; min-width: 0; }
  aside { flex: 1 1 240px; min-width: 0; overflow-wrap: anywhere; }
  [hidden] { display: none !important; }
  #invitation { display: grid; place-items: center; height: 60vh; border: 2px dashed #5f6672; border-radius: 8px; cursor: pointer; }
  .dragging #invitation { border-color: #8ab4f8; }
  #stage { position: relative; width: fit-content; margin: auto; overflow: hidden; }
  #picture { display: block; max-width: 100%; max-height: calc(100vh - 32px); }
  #shapes, #labels { position: absolute; inset: 0; width: 100%; height: 100%; }
  #shapes polygon, #shapes path { fill: none; stroke: currentColor; stroke-width: 2; vector-effect: non-scaling-stroke; }
  #shapes .mask, #shapes .chosen .box { fill: currentColor; fill-opacity: .35; fill-rule: evenodd; }
  #shapes .joint { stroke-width: 6; stroke-linecap: round; }
  #labels span { position: absolute; box-sizing: border-box; padding: 0 4px; color: #000; font-size: 12px;
                 overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
  aside label { display: block; margin-bottom: 12px; }
  select, input { display: block; width: 100%; margin: 4px 0 0; font: inherit; }
  #notice { min-height: 1.4em; margin: 0; }
  #notice.failed { color: #f6c06b; }
  table { width: 100%; margin: 12px 0; border-collapse: collapse; font-variant-numeric: tabular-nums; }
  td { padding: 3px 8px; border-bottom: 1px solid #333842; }
  td:last-child { text-align: right; white-space: nowrap; }
  tr:hover { background: #262a33; }
  a { color: #8ab4f8; }
</style>
<main>
  <label id="invitation" for="file">Drop a picture here, paste one, or click to choose.</label>
  <div id="stage" hidden>
    <img id="picture" alt="Your picture"><svg id="shapes" viewBox="0 0 1 1" preserveAspectRatio="none"></svg>
    <div id="labels"></div>
  </div>
</main>
<aside>
  <label>Picture <input id="file" type="file" accept="image/*"></label>
  <label>Model <select id="model"></select></label>
  <label>Threshold <output id="level"></output><input id="thresh" type="range" min="0.01" max="0.99" step="0.01"></label>
  <p id="notice" role="status"></p>
  <table id="objects"></table>
  <a id="api">The API</a>
</aside>
<script>
let models = [], picture = null, asked = 0, threshChosen = false;

async function call(path, query, options) {
  const response = await fetch(address(path, query), options).catch(() => { throw Error('detector is not answering.'); });
  const answer = await response.json();
  if (!response.ok) throw Error(answer.error);
  return answer;
}

function say(text, failed = false) { Object.assign(byId('notice'), {textContent: text, className: failed ? 'failed' : ''}); }

function addShape(parent, tag, attributes) {
  const shape = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

function showObject(object) {
  const {center_x: x, center_y: y, width, height} = object.relative_coordinates;
  const [left, top, right, bottom] = [x - width / 2, y - height / 2, x + width / 2, y + height / 2].map(
    edge => Math.min(1, Math.max(0, edge)));
  const color = `hsl(${object.class_id * 137.5 + 200} 90% 68%)`, score = Math.round(object.confidence * 100) + '%';
  const group = addShape(byId('shapes'), 'g', {color});
  addShape(group, 'polygon', {class: 'box', points: object.corners ?? [left, top, right, top, right, bottom, left, bottom]});
  if (object.polygons) addShape(group, 'path', {class: 'mask', d: object.polygons.map(points => `M${points}Z`).join('')});
  for (const [jointX, jointY, seen] of object.keypoints ?? [])
    if (seen > 0.5) addShape(group, 'path', {class: 'joint', d: `M${jointX},${jointY}h0`});

  const label = add(byId('labels'), 'span', `${object.name} ${score}`);
  byId('labels').prepend(label);  // The best come first, and stay on top.
  byId('shapes').prepend(group);
  Object.assign(label.style, {background: color, left: left * 100 + '%', top: `max(0px, ${top * 100}% - 1.4em)`,
                              maxWidth: `max(3em, ${(right - left) * 100}%)`});
  const row = add(byId('objects'), 'tr');
  add(row, 'td', object.name).style.borderLeft = '6px solid ' + color;
  add(row, 'td', score);
  row.onmouseenter = row.onmouseleave = event => group.classList.toggle('chosen', event.type === 'mouseenter');
}

async function detect() {
  if (!picture) return;
  const turn = ++asked, start = performance.now();
  for (const id of ['shapes', 'labels', 'objects']) byId(id).replaceChildren();
  say('Looking…');
  try {
    const query = {model: byId('model').value, thresh: threshChosen ? byId('thresh').value : ''};
    const {objects} = await call('detect', query, {method: 'POST', body: picture});
    if (turn !== asked) return;
    objects.sort((a, b) => b.confidence - a.confidence).forEach(showObject);
    say(`${objects.length} ${objects.length === 1 ? 'object' : 'objects'} in ${Math.round(performance.now() - start)} ms`);
  } catch (error) {
    if (turn === asked) say(error.message, true);
  }
}

// The service turns a WebP by its EXIF data and a browser may not, so it gets the pixels as they are shown.
async function asShown(file) {
  const image = await createImageBitmap(file), canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext('2d').drawImage(image, 0, 0);
  return canvas.convertToBlob();
}

async function take(file) {
  if (!file) return;
  if (file.type === 'image/webp') file = await asShown(file).catch(() => file);
  URL.revokeObjectURL(byId('picture').src);
  byId('picture').src = URL.createObjectURL(picture = file);
  detect();
}

function chooseModel() {
  if (!threshChosen) byId('level').value = byId('thresh').value = models[byId('model').selectedIndex].thresh;
  detect();
}

byId('picture').onload = byId('picture').onerror = event => {
  byId('stage').hidden = event.type !== 'load';
  byId('invitation').hidden = event.type === 'load';
  byId('invitation').textContent = 'This browser cannot show that file. Drop another picture here.';
};
byId('file').onchange = event => take(event.target.files[0]);
byId('model').onchange = chooseModel;
byId('thresh').oninput = event => { byId('level').value = event.target.value; };
byId('thresh').onchange = () => { threshChosen = true; detect(); };
byId('api').href = address('openapi.json');
document.onpaste = event => take(event.clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = event => {
  event.preventDefault();
  document.body.className = event.type === 'dragover' ? 'dragging' : '';
  if (event.type === 'drop') take(event.dataTransfer.files[0]);
};
call('models').then(answer => {
  models = answer.models;
  for (const {name} of models) add(byId('model'), 'option', name).value = name;
  chooseModel();
}, error => say(error.message, true));
</script>
</html>
)page";

}  // namespace detector::server
