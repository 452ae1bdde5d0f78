/** Applies fixes one after the other, each worked out on the text that the one before it left. */

import type { Cell } from './cell';
import type { Finding, Fix } from './finding';

/** Code that needs more fixes than this is code on which they do not settle. */
export const FIX_LIMIT = 1000;

export interface Fixer<C extends Cell, F extends Finding> {
  findingsFor(cells: C[]): F[] | Promise<F[]>;
  choose(finding: F): Fix | undefined;
  /** What tells a finding in an output from others of its pitfall; undefined for one in the source. */
  originOf(finding: F): string | undefined;
}

export interface Fixed<C extends Cell, F extends Finding> {
  cells: C[];
  applied: Fix[];
  left: F[];
}

/** Each finding gets one fix at most. Past the limit there is no result. */
export async function fixAll<C extends Cell, F extends Finding>(
  original: readonly C[],
  fixer: Fixer<C, F>
): Promise<Fixed<C, F> | undefined> {
  let cells = original.map(cell => ({ ...cell, ranSource: cell.ranSource ?? cell.source }));
  const applied: Fix[] = [];
  const done = new Set<string>();
  const keyOf = (finding: F): string =>
    `${finding.pitfall} ${fixer.originOf(finding) ?? lineKeyOf(finding, cells)}`;
  while (applied.length <= FIX_LIMIT) {
    const left = (await fixer.findingsFor(cells)).filter(each => !done.has(keyOf(each)));
    const finding = left.find(each => fixer.choose(each));
    const chosen = finding && fixer.choose(finding);
    if (!chosen) {
      return { cells, applied, left };
    }
    done.add(keyOf(finding));
    applied.push(chosen);
    cells = cells.map(cell => ({
      ...cell,
      source: chosen.changes.find(each => each.cellId === cell.id)?.after ?? cell.source
    }));
  }
  return undefined;
}

/**
 * What a line is known by while fixes move it. Lines that read the same are counted from the end,
 * since fixes go from the top.
 */
function lineKeyOf({ location }: Finding, cells: readonly Cell[]): string {
  const code = location?.code.trim();
  const below = location && cells[location.cell - 1]?.source.split('\n').slice(location.line);
  return JSON.stringify([location?.cell, code, below?.filter(line => line.trim() === code).length]);
}
