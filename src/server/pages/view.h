// The page at /view. It holds none of the user's text: that comes from /status, and goes in only as text nodes.
#pragma once

#include <string_view>

namespace detector::server {

// One picture at a time, since a browser opens only six connections to a host and each stream keeps one.
inline constexpr std::string_view kViewPage = R"page(<style>
  main { flex: 3 1 480px; }
  aside { flex: 1 1 280px; min-width: 0; overflow-wrap: anywhere; }
  img { display: block; width: 100%; max-height: calc(100vh - 32px); object-fit: contain; background: #000; }
  .stale img { opacity: .35; }
  button { display: block; width: 100%; margin-bottom: 8px; padding: 8px 12px; border: 2px solid transparent;
           border-radius: 6px; background: #262a33; color: inherit; font: inherit; text-align: left; cursor: pointer; }
  button[aria-pressed=true] { border-color: #8ab4f8; }
  button span { display: block; color: #f6c06b; pointer-events: none; }
  button b { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; pointer-events: none; }
  button .playing { color: #8fd6a0; }
  #notice { margin: 0 0 8px; color: #f6c06b; }
  #notice:empty { display: none; }
  table { width: 100%; margin-top: 12px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
  th, td { padding: 3px 6px; border-bottom: 1px solid #333842; text-align: right; white-space: nowrap; }
  th:first-child, td:first-child { width: 100%; text-align: left; white-space: normal; }
</style>
<main><img id="picture" alt="The live picture"></main>
<aside><p id="notice" role="status"></p><div id="sources"></div><div id="counts"></div></aside>
<script>
root = root.replace(/\/view\/*$/, '/');
const buttons = new Map();
let chosen = 0, shown = 0, opened = 0;

function addTable(title, columns) {
  const table = add(byId('counts'), 'table');
  const head = add(table, 'tr');
  for (const text of [title, ...Object.keys(columns)]) add(head, 'th', text);
  const counts = Object.values(columns).map(column => new Map(Object.entries(column)));
  for (const name of [...new Set(counts.flatMap(column => [...column.keys()]))].sort()) {
    const row = add(table, 'tr');
    for (const text of [name, ...counts.map(column => column.get(name) ?? 0)]) add(row, 'td', text);
  }
}

function showButton(source, pressed) {
  if (!buttons.has(source.source)) {
    const button = add(byId('sources'), 'button');
    button.append(document.createElement('b'), document.createElement('span'));
    button.onclick = () => { chosen = source.source; };
    buttons.set(source.source, button);
  }
  const button = buttons.get(source.source), [name, figures] = button.children;
  button.setAttribute('aria-pressed', pressed);
  name.textContent = button.title = source.name;
  figures.className = source.state;
  figures.textContent = [source.state === 'playing' ? source.fps.toFixed(1) + ' FPS' : source.state,
                         source.frames + ' frames', source.dropped + ' dropped'].join(', ');
}

function show({sources}) {
  const withId = id => sources.find(source => source.source === id);
  const current = withId(chosen) ?? sources.find(source => source.state === 'playing') ?? withId(shown) ?? sources[0];
  for (const [id, button] of buttons) if (!withId(id)) { button.remove(); buttons.delete(id); }
  for (const source of sources) showButton(source, source === current);
  byId('counts').replaceChildren();
  if (!current) return;
  if (shown !== current.source) byId('picture').src = address(`source/${shown = current.source}`, {opened: ++opened});
  document.body.className = current.state === 'playing' ? '' : 'stale';
  addTable('In the picture', {now: current.objects});
  current.lines.forEach((line, index) => addTable(line.name || 'Line ' + (index + 1), {forward: line.forward, backward: line.backward}));
  current.zones.forEach((zone, index) => addTable(zone.name || 'Zone ' + (index + 1), {inside: zone.inside, entered: zone.entered}));
}

async function refresh() {
  const abort = new AbortController(), timer = setTimeout(() => abort.abort(), 5000);
  try {
    show(await (await fetch(address('status'), {signal: abort.signal})).json());
    byId('notice').textContent = '';
  } catch {
    byId('notice').textContent = 'detector is not answering. Trying again.';
    document.body.className = 'stale';
    shown = 0;
  }
  clearTimeout(timer);
  setTimeout(refresh, 500);
}
// A hidden tab or a sleeping laptop may have been dropped as a stalled client.
byId('picture').onerror = document.onvisibilitychange = () => { shown = 0; };
refresh();
</script>
</html>
)page";

}  // namespace detector::server
