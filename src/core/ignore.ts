/** The comment `# pitstop: ignore[id]`, which silences the findings of its line. */

import { lineEnd, lineStart, overlaps, type Span } from './cell';
import { reachable } from './collections';
import { type Edit, insertAt, UnsafeEdit } from './edits/edit';
import type { Program } from './python/program';
import type { Node } from './python/syntax';

const COMMENT = /#\s*pitstop:\s*ignore(?!\w)(?:\s*\[([^\]]*)\])?/;

/** A comment counts on every line of the code that a finding is about, and at its statement's ends. */
export function isIgnored(program: Program, id: string, at: Span): boolean {
  const { source } = at.cell;
  const statement = statementAt(program, at);
  const head = statement && { start: statement.start, end: endOfHead(statement) };
  const start = lineStart(source, Math.min(at.start, head?.start ?? Infinity));
  const end = lineEnd(source, Math.max(at.start, head?.end ?? 0));
  return program.cellOf(at).comments.some(comment => {
    const match = start <= comment.start && comment.start < end && COMMENT.exec(comment.text);
    return match && (match[1]?.split(/[\s,]+/).includes(id) ?? true);
  });
}

/** Adds such a comment for a finding, or its id to the one that the line has. */
export function ignoreEdit(program: Program, id: string, at: Span): Edit {
  const { cell } = at;
  const statement = statementAt(program, at);
  const strings = statement?.find('string') ?? [];
  const own = lineEnd(cell.source, at.start);
  // A comment can end neither a line within a string, nor one that a backslash continues.
  const isOpen =
    cell.source[own - 1] === '\\' || strings.some(text => text.start < own && own < text.end);
  const end = isOpen && statement ? lineEnd(cell.source, endOfHead(statement)) : own;
  if (program.cellOf(at).shell.some(line => overlaps(line, at))) {
    throw new UnsafeEdit('a shell line has no place for a comment', at);
  }
  const comment = program
    .cellOf(at)
    .comments.find(each => lineEnd(cell.source, each.start) === end);
  const match = comment && COMMENT.exec(comment.text);
  return comment && match
    ? insertAt(cell, comment.start + match.index + match[0].length - 1, `, ${id}`)
    : insertAt(cell, end, `  # pitstop: ignore[${id}]`);
}

function statementAt(program: Program, at: Span): Node | undefined {
  const start = { ...at, end: at.start + 1 };
  const inner = reachable([program.cellOf(at).root], node =>
    node.children.filter(child => child.contains(start))
  ).at(-1);
  return inner?.parent && (inner.enclosing('decorator') ?? inner.statement());
}

/** Where a statement ends, or the line that opens its block. */
function endOfHead(statement: Node): number {
  const [block] = statement.find('block');
  const before = block && statement.find().filter(node => node.end <= block.start);
  return before
    ? Math.max(statement.start, ...before.map(({ start, text }) => start + text.trimEnd().length))
    : statement.start + statement.text.trimEnd().length;
}
