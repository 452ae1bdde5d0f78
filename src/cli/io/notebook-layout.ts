/** Finds and changes sources in `.ipynb` text, without touching any other byte. */

import { diffArrays } from 'diff';
import { type Node, parseTree } from 'jsonc-parser';
import { countWhile } from '../../core/collections';
import type { CellChange } from '../../core/edits/edit';
import type { Location } from '../../core/workspace/cell';
import { unicodeEscape, withFiniteNumbers } from './json-text';
import { Refusal } from '../../analysis/refusal';

/** The notebook's text with the changed cells' new sources, and the new cells. */
export function withChanges(text: string, changes: readonly CellChange[]): string {
  const cells = layoutOf(text);
  let result = text;
  for (const change of [...changes].reverse()) {
    const cell = cells[change.cell - 1];
    const source = cell && member(cell, 'source');
    if (!source) {
      throw new Refusal(`cell ${change.cell} has no source`);
    }
    const [start, end, json] =
      change.follows === undefined
        ? [source.offset, endOf(source), printSource(text, source, change.after)]
        : [endOf(cell), endOf(cell), printCell(text, cell, change.after)];
    result = result.slice(0, start) + json + result.slice(end);
  }
  return result;
}

/** Finds the line of the notebook's text on which a line of a cell starts. */
export function lineFinder(text: string): (location: Location) => number {
  let cells: Node[] | undefined;
  let breaks: number[] | undefined;
  return ({ cell, line }) => {
    cells ??= layoutOf(text);
    breaks ??= [...text.matchAll(/\r\n?|\n/g)].map(({ index }) => index);
    const source = member(cells[cell - 1], 'source');
    let lines = 1;
    const item = source?.children?.find(({ value }) => {
      const parts = String(value).split('\n');
      const last = lines + parts.length - (parts.at(-1) ? 1 : 2);
      lines += parts.length - 1;
      return line <= last;
    });
    const offset = (item ?? source)?.offset ?? 0;
    return countWhile(breaks, each => each < offset) + 1;
  };
}

/** Where the cells and their parts stand in the text. */
function layoutOf(text: string): Node[] {
  return member(parseTree(withFiniteNumbers(text)), 'cells')?.children ?? [];
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

/** Of two members with one key, the last counts, as it does for Jupyter. */
function member(object: Node | undefined, key: string): Node | undefined {
  const named = object?.children?.filter(({ children }) => children?.[0]?.value === key);
  return named?.at(-1)?.children?.[1];
}

/** A new code cell, laid out like the one that it follows, and with an id if that has one. */
function printCell(text: string, previous: Node, source: string): string {
  const id = member(previous, 'id') ? { id: crypto.randomUUID().slice(0, 8) } : {};
  const cell = {
    cell_type: 'code',
    execution_count: null,
    ...id,
    metadata: {},
    outputs: [],
    source: source.split(/(?<=\n)/)
  };
  const lead =
    /\r?\n[ \t]*$/.exec(text.slice(Math.max(previous.offset - 100, 0), previous.offset))?.[0] ?? '';
  const indent = lead.replace(/\r?\n/, '');
  return `,${lead}${JSON.stringify(cell, null, indent.slice(indent.length / 2)).replace(/\n/g, lead)}`;
}

/** A source in the form that it had: a string, or a list whose unchanged lines keep their spelling. */
function printSource(text: string, node: Node, source: string): string {
  const raw = (part: Node): string => text.slice(part.offset, endOf(part));
  const isEscaped = /\\u(?!00[0-7])/.test(raw(node)) && !/\P{ASCII}/u.test(raw(node));
  const print = (value: string): string => {
    const json = JSON.stringify(value);
    return isEscaped ? json.replace(/[\u0080-\uffff]/g, unicodeEscape) : json;
  };
  const items = node.children ?? [];
  const [first] = items;
  const last = items.at(-1);
  if (!first || !last) {
    return print(source);
  }
  // What stands between one item and the next. New items are set apart as the last two are.
  const gaps = items
    .slice(1)
    .map((item, index) => text.slice(endOf(items[index] ?? item), item.offset));
  const opening = text.slice(node.offset, first.offset);
  const usualGap = gaps.at(-1) ?? `,${opening.slice(1)}`;
  const old = items.map((item, index) => ({ json: raw(item), gap: gaps[index] ?? usualGap }));
  const lines = diffArrays<string>(
    items.map(item => String(item.value)),
    source.split(/(?<=\n)/)
  ).flatMap(part => {
    if (part.added) {
      return part.value.map(line => ({ json: print(line), gap: usualGap }));
    }
    const taken = old.splice(0, part.value.length);
    return part.removed ? [] : taken;
  });
  const body = lines.map(({ json, gap }, index) => (index < lines.length - 1 ? json + gap : json));
  return opening + body.join('') + text.slice(endOf(last), endOf(node));
}
