/** Applies fixes one after the other, each worked out on the text that the one before it left. */

import { lineSpan } from '../core/cell';
import type { Policy } from '../core/check';
import type { Finding, Fix } from '../core/finding';
import { isIgnored, sparingIgnored } from '../core/ignore';
import type { Analyser, Code, Log, Seen } from './analysis';
import { Refusal } from './host';

/** A file that needs more fixes than this is one on which they do not settle. */
const ROUNDS = 1000;

export interface Order {
  /** Without them, each finding's first automatic fix is applied. */
  named?: readonly string[];
  logs: readonly Log[];
  policy: Policy;
}

export interface Repair {
  cells: Code['cells'];
  applied: Fix[];
  left: Seen<Finding>[];
}

export async function repair(original: Code, order: Order, analyser: Analyser): Promise<Repair> {
  let cells = original.cells.map(cell => ({ ...cell, ranSource: cell.source }));
  const applied: Fix[] = [];
  const done = new Set<string>();
  const choose = (finding: Finding): Fix | undefined =>
    finding.fixes.find(each => order.named?.includes(each.id) ?? each.automatic);
  while (applied.length <= ROUNDS) {
    const code = { ...original, cells };
    const found = await findingsOf(code, order, analyser);
    const left = found.filter(each => !done.has(keyOf(each, code)));
    const finding = left.find(choose);
    const chosen = finding && choose(finding);
    if (!chosen) {
      return { cells, applied, left };
    }
    done.add(keyOf(finding, code));
    applied.push(chosen);
    cells = cells.map(cell => ({
      ...cell,
      source: chosen.changes.find(each => each.cellId === cell.id)?.after ?? cell.source
    }));
  }
  throw new Refusal(`${original.file} needs more than ${ROUNDS} fixes; nothing is written`);
}

/** Those of the outputs and the logs, and then those that only the source shows. */
async function findingsOf(code: Code, order: Order, analyser: Analyser): Promise<Seen<Finding>[]> {
  const { logs, policy } = order;
  const reported = (await analyser.outputs(code)).findings;
  for (const log of logs) {
    reported.push(...(await analyser.log(log, code)).findings);
  }
  const program = await analyser.programOf(code);
  const isSilenced = ({ pitfall, location }: Finding): boolean => {
    const cell = code.cells.find(({ id }) => id === location?.cellId);
    const line = cell && location && lineSpan(cell, location.line);
    return policy.ignore.includes(pitfall) || (line ? isIgnored(program, pitfall, line) : false);
  };
  const seen = reported
    .filter(finding => !isSilenced(finding))
    .map(finding => sparingIgnored(program, finding));
  const hits = (await analyser.source(code, policy)).filter(
    hit => !seen.some(each => each.pitfall === hit.pitfall && !each.isMended)
  );
  return [...seen, ...hits];
}

/**
 * What a finding is known by while fixes move its line. Lines that read the same are counted from
 * the end, since fixes go from the top.
 */
function keyOf({ pitfall, failedCell, log, location }: Seen<Finding>, { cells }: Code): string {
  if (failedCell !== null || log !== null || !location) {
    return JSON.stringify([pitfall, failedCell, log]);
  }
  const code = location.code.trim();
  const below = cells[location.cell - 1]?.source.split('\n').slice(location.line) ?? [];
  const twins = below.filter(line => line.trim() === code).length;
  return JSON.stringify([pitfall, location.cell, code, twins]);
}
