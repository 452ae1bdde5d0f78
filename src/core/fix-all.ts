/** Applies fixes one after the other, each to the text that the one before it left. */

import type { Cell } from './cell';
import { isDefined } from './collections';
import type { Finding, Fix } from './finding';

/** `findingsFor` reads the cells as they then are. `choose` picks a finding's fix, if it is to have one. */
export function fixAll<C extends Cell, F extends Finding>(
  original: readonly C[],
  findingsFor: (cells: C[]) => F[],
  choose: (finding: F) => Fix | undefined
): { cells: C[]; applied: Fix[]; left: F[] } {
  let cells = original.map(cell => ({ ...cell, ranSource: cell.ranSource ?? cell.source }));
  const applied: Fix[] = [];
  // A fix that leaves its finding standing must not be applied for ever.
  const limit = 2 * findingsFor(cells).length + 2;
  for (;;) {
    const left = findingsFor(cells);
    const fix = applied.length < limit ? left.map(choose).find(isDefined) : undefined;
    if (!fix) {
      return { cells, applied, left };
    }
    applied.push(fix);
    cells = cells.map(cell => ({
      ...cell,
      source: fix.changes.find(change => change.cellId === cell.id)?.after ?? cell.source
    }));
  }
}
