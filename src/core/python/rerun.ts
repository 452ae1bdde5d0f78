/** Chooses the cells that must run again after an edit. */

import { reachable } from '../collections';
import { MAIN } from './magics';
import { namesActedOn } from './needs';
import type { ParsedCell } from './parser';
import type { Program } from './program';
import { calleeName, functionAround, type Node } from './syntax';

/** Methods that add to their object, so that a second run would add twice. */
const ACCUMULATES = /^(?:add|append|extend|insert|add_hparam)$/;

/**
 * The ids of the cells to run, in order, so that the failed cell runs on the edited code: the
 * edited cells, the cells that carry their results to the failed one, and the failed one. Cells
 * below the failed one have not run, and stay that way.
 */
export function cellsToRerun(
  program: Program,
  edited: readonly string[],
  failed: string
): string[] {
  const idOf = (cell: ParsedCell): string => cell.root.cell.id;
  const last = program.parsedCells.findIndex(cell => idOf(cell) === failed);
  const cells = program.parsedCells.slice(0, last + 1);
  const effects = new Map(cells.map(cell => [cell, effectsOf(program, cell)]));
  const feeds = (from: ParsedCell, to: ParsedCell, names: 'reads' | 'grows'): boolean =>
    from !== to &&
    [...(effects.get(to)?.[names] ?? [])].some(name => effects.get(from)?.writes.has(name));
  const above = (cell: ParsedCell): ParsedCell[] => cells.slice(0, cells.indexOf(cell));

  // A function that was defined above reads its globals when the failed cell calls it.
  const needed = new Set(
    reachable(cells.slice(-1), cell => {
      const sources = effects.get(cell)?.defersReads ? cells : above(cell);
      return sources.filter(source => feeds(source, cell, 'reads'));
    })
  );
  const seeds = cells.filter(cell => idOf(cell) === failed || edited.includes(idOf(cell)));
  const readersOf = (cell: ParsedCell): ParsedCell[] =>
    cells.filter(
      reader =>
        needed.has(reader) &&
        feeds(cell, reader, 'reads') &&
        (program.precedes(cell.root, reader.root) || effects.get(reader)?.defersReads)
    );
  const chosen = reachable(seeds, cell => [
    ...readersOf(cell),
    ...above(cell).filter(earlier => feeds(earlier, cell, 'grows'))
  ]);
  return cells.filter(cell => chosen.includes(cell)).map(idOf);
}

interface Effects {
  reads: Set<string>;
  /** Globals that the cell binds or may change. An import binds the same thing each time. */
  writes: Set<string>;
  /** Globals from earlier cells that it builds on, and that must start afresh before it runs. */
  grows: Set<string>;
  defersReads: boolean;
}

function effectsOf(program: Program, cell: ParsedCell): Effects {
  if (cell.module !== MAIN) {
    return { reads: new Set(), writes: new Set(), grows: new Set(), defersReads: false };
  }
  const isData = (name: Node): boolean =>
    program.bindingsOf(name).some(({ scope, kind }) => !scope && kind !== 'import');
  const isInherited = (name: Node): boolean =>
    program.bindingsOf(name).some(({ node }) => program.precedes(node, cell.root));
  const runsNow = (node: Node): boolean => !functionAround(node);

  const reads = cell.reads.filter(isData);
  const bound = cell.bindings
    .filter(each => !each.scope && each.kind !== 'import')
    .map(each => each.name);
  const calls = cell.calls.filter(runsNow);
  const changed = namesActedOn(cell.stores.filter(runsNow), calls);
  const additions = calls.filter(call => ACCUMULATES.test(calleeName(call)));
  const grown = [
    ...namesActedOn([], additions),
    ...reads.filter(read => runsNow(read) && bound.includes(read.text))
  ];
  return {
    reads: new Set(reads.map(read => read.text)),
    writes: new Set([...bound, ...changed.filter(isData).map(name => name.text)]),
    grows: new Set(grown.filter(name => isData(name) && isInherited(name)).map(name => name.text)),
    defersReads: !reads.every(runsNow)
  };
}
