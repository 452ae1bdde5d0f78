import type { TranslationBundle } from '@jupyterlab/translation';

/** Why a click changed or ran nothing. `cell` counts from 1. */
export type Refusal =
  | { kind: 'changed' | 'read-only' | 'edited-since'; cell: number }
  | { kind: 'deleted' | 'buried' | 'read-only-notebook' | 'no-kernel' };

export function describeRefusal(refusal: Refusal, trans: TranslationBundle): string {
  switch (refusal.kind) {
    case 'changed':
      return trans.__(
        'Nothing was changed: cell %1 has been edited since the fix was worked out. This card now shows what fits the new text.',
        refusal.cell
      );
    case 'read-only':
      return trans.__('Nothing was changed: cell %1 is read-only.', refusal.cell);
    case 'edited-since':
      return trans.__(
        'Nothing was undone: cell %1 has been edited since, and that edit would be lost.',
        refusal.cell
      );
    case 'buried':
      return trans.__(
        'Nothing was undone: cells have been added, moved or deleted since. Undo that first, with Z.'
      );
    case 'deleted':
      return trans.__('Nothing was changed: a cell that the fix edits is gone.');
    case 'read-only-notebook':
      return trans.__('Nothing was changed: the notebook is read-only.');
    case 'no-kernel':
      return trans.__('Nothing was run: the notebook has no kernel.');
  }
}
