/** Applies and undoes fixes through the shared model, each as one step, or not at all. */

import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';
import type { CellChange } from '../core/edits/edit';
import type { Refusal } from './refusal';

interface UndoManager {
  undoStack: unknown[];
  stopCapturing(): void;
}

/** The place of a cell in a notebook, or -1. */
export function indexOfCell(model: INotebookModel, cellId: string): number {
  return [...model.cells].findIndex(cell => cell.id === cellId);
}

export function cellById(model: INotebookModel, cellId: string): ICellModel | undefined {
  return [...model.cells].find(cell => cell.id === cellId);
}

/** Why the changes cannot be made now, if they cannot. A transaction does not roll back. */
export function checkChanges(
  model: INotebookModel,
  changes: readonly CellChange[]
): Refusal | undefined {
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

/** Makes changes that have been checked, and returns their item on the undo stack. */
export function applyChanges(model: INotebookModel, changes: readonly CellChange[]): unknown {
  const undoManager = undoManagerOf(model);
  undoManager?.stopCapturing();
  // The list of cells is stale inside the transaction, so all look-ups come first.
  const steps = [...changes].reverse().map(change => ({
    ...change,
    cell: cellById(model, change.cellId)?.sharedModel,
    index: indexOfCell(model, change.follows ?? change.cellId)
  }));
  model.sharedModel.transact(() => {
    for (const { cell, index, edits, after, follows } of steps) {
      if (follows !== undefined) {
        model.sharedModel.insertCell(index + 1, { cell_type: 'code', source: after });
      }
      [...edits].reverse().forEach(({ start, end, text }) => cell?.updateSource(start, end, text));
    }
  });
  undoManager?.stopCapturing();
  return undoManager?.undoStack.at(-1);
}

/** Takes changes back, unless that would lose something of the user's. */
export function undoChanges(
  model: INotebookModel,
  changes: readonly CellChange[],
  undoItem: unknown
): Refusal | undefined {
  const inverse = changes.filter(({ follows }) => follows === undefined).map(invert);
  const refusal = checkChanges(model, inverse);
  const isOnTop = undoItem !== undefined && undoManagerOf(model)?.undoStack.at(-1) === undoItem;
  const isLocked = checkChanges(
    model,
    inverse.map(change => withCurrentText(model, change))
  );
  if (isLocked) {
    return isLocked;
  }
  if (isOnTop) {
    // The notebook's own undo keeps what has been typed since.
    model.sharedModel.undo();
  } else if (refusal?.kind === 'changed') {
    return { kind: 'edited-since', cell: refusal.cell };
  } else if (inverse.length < changes.length) {
    return { kind: 'buried' };
  } else {
    applyChanges(model, inverse);
  }
  return undefined;
}

/** Whether every changed cell has the text that it had before the changes. */
export function areUndone(model: INotebookModel, changes: readonly CellChange[]): boolean {
  return changes.every(
    ({ cellId, before, follows }) =>
      follows !== undefined || cellById(model, cellId)?.sharedModel.getSource() === before
  );
}

function withCurrentText(model: INotebookModel, change: CellChange): CellChange {
  return { ...change, before: cellById(model, change.cellId)?.sharedModel.getSource() ?? '' };
}

function invert(change: CellChange): CellChange {
  let shift = 0;
  const edits = change.edits.map(({ start, end, text }) => {
    const edit = {
      start: start + shift,
      end: start + shift + text.length,
      text: change.before.slice(start, end)
    };
    shift += text.length - (end - start);
    return edit;
  });
  return { ...change, before: change.after, after: change.before, edits };
}

/** Every shared notebook has one, but its interface does not say so. */
function undoManagerOf(model: INotebookModel): UndoManager | undefined {
  return (model.sharedModel as { undoManager?: UndoManager }).undoManager;
}
