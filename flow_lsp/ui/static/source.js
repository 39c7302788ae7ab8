// Parts of a flow's text. Offsets count UTF-8 bytes.

const NEWLINE = 10;

const bytesOf = (drawing) => (drawing.bytes ??= new TextEncoder().encode(drawing.text));

export const textOf = (drawing, start, end) =>
  new TextDecoder().decode(bytesOf(drawing).subarray(start, end));

export const fileName = (path) => path.split(/[\\/]/).at(-1);

export const placeOf = (drawing, line) => `${fileName(drawing.name) || "line"}:${line}`;

const lineStart = (drawing, offset) =>
  offset && bytesOf(drawing).lastIndexOf(NEWLINE, offset - 1) + 1;

/** The text of a span, less the margin of the line on which it starts. */
export function excerpt(drawing, [start, end]) {
  const margin = textOf(drawing, lineStart(drawing, start), start).match(/^[ \t]*/)[0];
  return textOf(drawing, start, end)
    .split(/\r?\n/)
    .map((line, at) => (at && line.startsWith(margin) ? line.slice(margin.length) : line))
    .join("\n");
}

/** A node's whole statement. The span of a `let` has only what follows its `=`. */
export function sourceSpan(drawing, { kind, step, span: [start, end] }) {
  if (kind !== "value") return step ?? [start, end];
  const before = textOf(drawing, Math.max(0, start - 1000), start);
  const head = before.match(/\blet\s[^={}"#]*=[\s(]*$/)?.[0] ?? "";
  return [start - new TextEncoder().encode(head).length, end];
}

/** The line on which a place starts, as the text before the place, in it, and after it. */
export function lineAround(drawing, { start, end }) {
  const found = bytesOf(drawing).indexOf(NEWLINE, start);
  const lineEnd = found < 0 ? Infinity : found;
  return [
    textOf(drawing, lineStart(drawing, start), start).trimStart(),
    textOf(drawing, start, Math.min(end, lineEnd)).trimEnd(),
    end < lineEnd ? textOf(drawing, end, lineEnd).trimEnd() : "",
  ];
}
