/** Changes a notebook's cells through the shared model: all of them, or none. */

import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';
import { UUID } from '@lumino/coreutils';
import type { CellChange } from '../../core/edits/edit';
import type { Refusal } from '../card/refusal';
import type { Cells } from '../document/cells';

export function cellsOf(model: INotebookModel): Cells {
  return {
    shared: model.sharedModel,
    textOf: cellId => cellById(model, cellId)?.sharedModel,
    numberOf: cellId => indexOfCell(model, cellId) + 1,
    partOf: cellId => ({ cell: indexOfCell(model, cellId) + 1 }),
    check: changes => checkChanges(model, changes),
    apply: changes => applyChanges(model, changes),
    remove: cellIds =>
      cellIds
        .map(cellId => indexOfCell(model, cellId))
        .filter(index => index >= 0)
        .sort((a, b) => b - a)
        .forEach(index => model.sharedModel.deleteCell(index))
  };
}

const places = new WeakMap<INotebookModel, Map<string, number>>();

/** The place of a cell in a notebook, or -1. Run All asks for each cell, so the last answers are tried first. */
export function indexOfCell(model: INotebookModel, cellId: string): number {
  const known = places.get(model)?.get(cellId) ?? Infinity;
  if (known < model.cells.length && model.cells.get(known).id === cellId) {
    return known;
  }
  const all = new Map([...model.cells].map(({ id }, index) => [id, index] as const).reverse());
  places.set(model, all);
  return all.get(cellId) ?? -1;
}

export function cellById(model: INotebookModel, cellId: string): ICellModel | undefined {
  const index = indexOfCell(model, cellId);
  return index < 0 ? undefined : model.cells.get(index);
}

function checkChanges(model: INotebookModel, changes: readonly CellChange[]): Refusal | undefined {
  if (model.readOnly) {
    return { kind: 'read-only-notebook' };
  }
  for (const { cellId, before, follows } of changes) {
    if (follows !== undefined) {
      continue;
    }
    const cell = cellById(model, cellId);
    const number = indexOfCell(model, cellId) + 1;
    if (!cell) {
      return { kind: 'deleted' };
    }
    if (cell.getMetadata('editable') === false) {
      return { kind: 'read-only', cell: number };
    }
    if (cell.type !== 'code' || cell.sharedModel.getSource() !== before) {
      return { kind: 'changed', cell: number };
    }
  }
  return undefined;
}

function applyChanges(model: INotebookModel, changes: readonly CellChange[]): CellChange[] {
  // The list of cells is stale inside the transaction, so all look-ups come first.
  const steps = [...changes].reverse().map(change => ({
    change: change.follows === undefined ? change : { ...change, cellId: UUID.uuid4() },
    cell: cellById(model, change.cellId)?.sharedModel,
    index: indexOfCell(model, change.follows ?? change.cellId)
  }));
  model.sharedModel.transact(() => {
    for (const { change, cell, index } of steps) {
      const { cellId: id, edits, after: source, follows } = change;
      if (follows !== undefined) {
        model.sharedModel.insertCell(index + 1, { id, cell_type: 'code', source });
      }
      [...edits].reverse().forEach(({ start, end, text }) => cell?.updateSource(start, end, text));
    }
  });
  return steps.map(({ change }) => change).reverse();
}
