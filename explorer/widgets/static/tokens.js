// Colours a line of code. A listing is drawn as it is scrolled, with or without a kernel, so it
// cannot ask Pygments.

const words = (text) => new RegExp(`(?<![\\w.])(?:${text.replaceAll(" ", "|")})(?![\\w.])`);
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/;
const NUMBER = /(?<![\w.])[#$]?-?\d[\w.]*/;
const PYTHON = "def for in if elif else while return break continue and or not assert pass is lambda yield True False None";

const LANGUAGES = Object.fromEntries(
  Object.entries({
    python: { comment: /#.*/, string: STRING, name: /@[\w.]+/, number: NUMBER, keyword: words(PYTHON) },
    ir: {
      comment: /#.*/,
      name: /[%@][\w.']+/,
      string: STRING,
      number: NUMBER,
      keyword: words(`${PYTHON} field node array area block error kernel func parallel do chunks call check`),
    },
    // An instruction's name starts its line, or follows the name of its result.
    llvm: { comment: /;.*/, name: /[%@](?:"[^"]*"|[\w.$-]+)/, string: STRING, number: NUMBER, keyword: /(?<=^ +|= |^)[a-z_]+(?= |$)/ },
    spirv: { comment: /;.*/, name: /%\w+/, string: STRING, number: NUMBER, keyword: /\bOp[A-Z]\w*/ },
    assembly: { comment: /(?:# |\/\/|; ).*/, keyword: /(?<=^ +)\S+/, name: /%\w+/, number: NUMBER },
  }).map(([language, kinds]) => {
    const groups = Object.entries(kinds).map(([kind, pattern]) => `(?<${kind}>${pattern.source})`);
    return [language, new RegExp(groups.join("|"), "g")];
  }),
);

/** @param {string} text @param {string} language @returns {(string | HTMLElement)[]} */
export function coloured(text, language) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(LANGUAGES[language])) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    const token = Object.assign(document.createElement("span"), { className: `ex-${kind}`, textContent: match[0] });
    parts.push(text.slice(end, match.index), token);
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}
