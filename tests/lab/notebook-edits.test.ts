import { NotebookModel } from '@jupyterlab/notebook';
import { toChange } from '../../src/core/edits/edit';
import { applyChanges, checkChanges, undoChanges } from '../../src/lab/notebook-edits';

let model: NotebookModel;
let changes: ReturnType<typeof toChange>[];
const sources = () => [...model.cells].map(cell => cell.sharedModel.getSource());

beforeEach(() => {
  model = new NotebookModel();
  model.sharedModel.insertCells(
    0,
    ['a = 1', 'b = "😀" + 2', 'c'].map(source => ({ cell_type: 'code', source }))
  );
  changes = [0, 1].map(index => {
    const cell = { id: model.cells.get(index).id, source: sources()[index]! };
    const end = cell.source.length;
    return toChange(cell, index + 1, [
      { cell, start: 0, end: 0, text: '# new\n' },
      { cell, start: end - 1, end, text: '99' }
    ]);
  });
});
afterEach(() => model.dispose());

it("is one step on the notebook's undo stack", () => {
  applyChanges(model, changes);
  expect(sources()).toEqual(['# new\na = 99', '# new\nb = "😀" + 99', 'c']);
  model.sharedModel.undo();
  expect(sources()).toEqual(['a = 1', 'b = "😀" + 2', 'c']);
});

it('undoes the fix, and not a later move', () => {
  const item = applyChanges(model, changes);
  model.sharedModel.moveCell(2, 0);
  expect(undoChanges(model, changes, item)).toBeUndefined();
  expect(sources()).toEqual(['c', 'a = 1', 'b = "😀" + 2']);
});

it('does not undo where that would lose an edit', () => {
  const item = applyChanges(model, changes);
  model.sharedModel.moveCell(2, 0);
  model.cells.get(2).sharedModel.setSource('mine');
  expect(undoChanges(model, changes, item)).toEqual({ kind: 'edited-since', cell: 3 });
  expect(sources()).toEqual(['c', '# new\na = 99', 'mine']);
});

it.each([
  [() => model.cells.get(1).sharedModel.setSource('mine'), { kind: 'changed', cell: 2 }],
  [() => model.cells.get(1).setMetadata('editable', false), { kind: 'read-only', cell: 2 }],
  [() => model.sharedModel.deleteCell(1), { kind: 'deleted' }],
  [() => (model.readOnly = true), { kind: 'read-only-notebook' }]
])('refuses after %s', (meanwhile, refusal) => {
  expect(checkChanges(model, changes)).toBeUndefined();
  meanwhile();
  expect(checkChanges(model, changes)).toEqual(refusal);
});
