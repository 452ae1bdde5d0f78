/** The JSON forms. Scripts rely on these fields: more may be added, and none may change. */

import { type Finding, type Fix, isProven, type Sighting } from '../core/finding';
import type { Seen } from './analysis';

export function findingJson(file: string, finding: Seen<Finding>): object {
  const { pitfall, severity, title, cause, notes, steps } = finding;
  return {
    ...unwrappedJson(file, finding),
    ...{ pitfall, severity, title, cause, notes, steps },
    mended: finding.isMended,
    fixes: finding.fixes.map(fixJson)
  };
}

export function unwrappedJson(file: string, sighting: Seen<Sighting>): object {
  const { location, frame, failedCell, evidence, wrappers, cascade } = sighting;
  return {
    file,
    cell: location?.cell ?? null,
    line: location?.line ?? null,
    failedCell,
    logLine: (failedCell === null && sighting.outputLine) || null,
    frame: frame ? { file: frame.file, line: frame.line ?? null } : null,
    evidence,
    wrappers,
    cascade
  };
}

export function fixJson(fix: Fix): object {
  const { id, title, effect, automatic, restart, cost, provenOn } = fix;
  return {
    ...{ id, title, effect, automatic, restart, cost },
    proven: isProven(fix),
    provenOn,
    cells: fix.changes.map(change => change.cell),
    rerun: fix.rerun.map(({ cell }) => cell)
  };
}
