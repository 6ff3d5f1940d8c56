// Work in the browser's storage. A record belongs to a `home`, which names a cell's workbench.
// Storage may be full or forbidden, and the workbench must work all the same.

const PREFIX = "ir-explorer/work/1/";
const MOST_OF_A_HOME = 6;
const MOST = 60;
const keyOf = (home, id) => `${PREFIX}${home}/${id}`;

function attempt(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

// The newest `most` records whose keys start in this way. Any older ones are removed.
function newest(start, most) {
  const keys = attempt((storage) => Object.keys(storage).filter((key) => key.startsWith(start))) ?? [];
  const found = keys.map((key) => ({ key, record: attempt((storage) => JSON.parse(storage.getItem(key))) }));
  const sound = found.filter(({ record }) => record?.work?.texts && record.work.choices);
  sound.sort((a, b) => b.record.time - a.record.time);
  for (const { key } of sound.slice(most)) attempt((storage) => storage.removeItem(key));
  return sound.slice(0, most).map(({ record }) => record);
}

/** @param {string} home */
export function of(home) {
  newest(PREFIX, MOST);
  return newest(keyOf(home, ""), MOST_OF_A_HOME);
}

export function write(home, record) {
  attempt((storage) => storage.setItem(keyOf(home, record.id), JSON.stringify(record)));
}

export function remove(home, id) {
  attempt((storage) => storage.removeItem(keyOf(home, id)));
}
