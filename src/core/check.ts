/** Finds pitfalls in code that has not run. */

import { locate, type Location } from './cell';
import { findingOf, type OnFault } from './diagnose';
import type { Finding } from './finding';
import { isIgnored, sparingIgnored } from './ignore';
import { beforeRunning, type Catalog, type Subject } from './pitfall';

/** What a user or a team has decided about the checks. */
export interface Policy {
  /** The ids of the pitfalls that are not reported. */
  ignore: readonly string[];
  /** The ids of those that are reported on every version, and where only a second run would fail. */
  enable: readonly string[];
}

export const NO_POLICY: Policy = { ignore: [], enable: [] };

/** A finding in the source, which always has a place. */
export type Hit = Finding & { location: Location };

/** The findings of all checks, in the notebook's order. */
export function check(
  { program, environment }: Omit<Subject, 'isAskedFor'>,
  policy: Policy,
  catalog: Catalog,
  onFault: OnFault
): Hit[] {
  return catalog.pitfalls
    .filter(({ id }) => !policy.ignore.includes(id))
    .flatMap(pitfall => {
      try {
        const isAskedFor = policy.enable.includes(pitfall.id);
        const diagnoses = pitfall.check?.({ program, environment, isAskedFor }) ?? [];
        return diagnoses.flatMap((diagnosis, index) => {
          const { at } = diagnosis;
          const isRepeat = diagnoses.findIndex(each => each.at === at) < index;
          if (
            !at ||
            isRepeat ||
            program.cellOf(at).hasError ||
            isIgnored(program, pitfall.id, at)
          ) {
            return [];
          }
          const failedCell = program.cells.find(({ id }) => id === at.cell.id);
          const incident = { ...beforeRunning(program, environment), failedCell };
          const finding = findingOf(pitfall, diagnosis, incident, catalog);
          return [{ ...sparingIgnored(program, finding), location: locate(at, program.cells) }];
        });
      } catch (error) {
        onFault(pitfall.id, error);
        return [];
      }
    })
    .sort(({ location: a }, { location: b }) => a.cell - b.cell || a.line - b.line);
}
