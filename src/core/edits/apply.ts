/** From edits to changed programs, and from changed cells back to edits. */

import { diffLines } from 'diff';
import type { Cell } from '../cell';
import { Program } from '../python/program';
import { type CellChange, type Edit, toChange, UnsafeEdit } from './edit';

export function changesOf(program: Program, edits: readonly Edit[]): CellChange[] {
  return program.cells.flatMap((cell, index) => {
    const own = edits.filter(edit => edit.cell.id === cell.id);
    return own.length > 0 ? [toChange(cell, index + 1, own)] : [];
  });
}

/** The program after the changes. Every changed cell must parse, before and after. */
export function editedProgram(program: Program, changes: readonly CellChange[]): Program {
  const sources = new Map(changes.map(change => [change.cellId, change.after]));
  const cells = program.cells.map(cell => ({
    ...cell,
    source: sources.get(cell.id) ?? cell.source
  }));
  const edited = new Program(cells, program.parser, program);
  const broken = [...program.parsedCells, ...edited.parsedCells].find(
    parsed => parsed.hasError && sources.has(parsed.root.cell.id)
  );
  if (broken) {
    throw new UnsafeEdit('the cell does not parse', broken.root.find('ERROR')[0] ?? broken.root);
  }
  return edited;
}

export function withEdits(program: Program, edits: readonly Edit[]): Program {
  return editedProgram(program, changesOf(program, edits));
}

/** The changes that turn a notebook into one that has all its cells, edited, and new ones below. */
export function changesBetween(before: readonly Cell[], after: readonly Cell[]): CellChange[] {
  let last = 0;
  return after.flatMap((cell): CellChange[] => {
    const index = before.findIndex(({ id }) => id === cell.id);
    const old = before[index];
    if (!old) {
      return [
        {
          cellId: cell.id,
          cell: last + 1,
          before: '',
          after: cell.source,
          edits: [],
          follows: before[last]?.id
        }
      ];
    }
    last = index;
    let offset = 0;
    const edits = diffLines(old.source, cell.source).flatMap(({ value, added, removed }) => {
      const start = offset;
      offset += added ? 0 : value.length;
      return added || removed ? [{ start, end: offset, text: added ? value : '' }] : [];
    });
    return edits.length > 0
      ? [{ cellId: cell.id, cell: index + 1, before: old.source, after: cell.source, edits }]
      : [];
  });
}
