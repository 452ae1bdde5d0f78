/** Finds pitfalls in code that has not run. */

import { Node } from '../python/syntax';
import type { Program } from '../python/program';
import { Cell, lineSpan, locate, ownCells, type Location, type Span } from '../workspace/cell';
import { keywordTest } from '../workspace/relevance';
import { findingOf, type OnFault } from './diagnose';
import { beforeRunning, type CodeContext, type SourceEvidence } from './evidence';
import type { Finding } from './finding';
import type { FixDetail } from './fixes';
import { type Catalog, type Diagnosis, keywordsFor, type Pitfall } from './pitfall';
import { isIgnored, withoutIgnoredFixes } from './suppressions';
import { executionPaths } from '../python/order';

/** What a user or a team has decided about the checks. */
export interface Policy {
  /** The ids of the pitfalls that are not reported. */
  ignore: readonly string[];
  /** The ids of those that are reported on every version, and where only a second run would fail. */
  enable: readonly string[];
}

export const NO_POLICY: Policy = { ignore: [], enable: [] };

/** A finding in the source, which always has a place. */
export type SourceFinding = Finding & { location: Location };

/** A complete fix is tried on the whole program, so only so many findings of one pitfall get theirs. */
const WITH_FIXES = 20;

/** The findings of all checks, in the notebook's order. */
export function check(
  { program, environment }: CodeContext,
  policy: Policy,
  catalog: Catalog,
  onFault: OnFault,
  detail: FixDetail = 'complete'
): SourceFinding[] {
  const isUsed = keywordTest(text => program.hasText(text));
  return catalog.pitfalls
    .filter(({ id, detect }) => detect.source && !policy.ignore.includes(id))
    .filter(each => !each.keywords || keywordsFor(each, environment).some(isUsed))
    .flatMap(pitfall => {
      try {
        const isEnabled = policy.enable.includes(pitfall.id);
        return findingsOf(
          pitfall,
          { kind: 'source', program, environment, isEnabled },
          policy,
          catalog,
          detail
        );
      } catch (error) {
        onFault(pitfall.id, error);
        return [];
      }
    })
    .sort(({ location: a }, { location: b }) => a.cell - b.cell || a.line - b.line);
}

function findingsOf(
  pitfall: Pitfall,
  subject: SourceEvidence,
  policy: Policy,
  catalog: Catalog,
  detail: FixDetail
): SourceFinding[] {
  const { program, environment } = subject;
  const places = new Map<Span, Diagnosis>();
  for (const diagnosis of pitfall.detect.source?.(subject) ?? []) {
    const { at, formerly } = diagnosis;
    const wasIgnored =
      formerly &&
      (policy.ignore.includes(formerly.id) || isIgnored(program, formerly.id, formerly.at));
    if (at && !wasIgnored && !places.has(at) && !program.cellOf(at).hasError) {
      places.set(at, diagnosis);
    }
  }
  return [...places]
    .filter(([at]) => !isIgnored(program, pitfall.id, at))
    .map(([at, diagnosis], index) => {
      const failedCell =
        index < WITH_FIXES || detail === 'draft' ? cellToRun(program, at) : undefined;
      const context = {
        ...beforeRunning({ program, environment }),
        failedCell,
        isFromSource: true
      };
      const finding = withoutIgnoredFixes(
        program,
        findingOf(pitfall, diagnosis, context, catalog, detail)
      );
      return { ...finding, location: finding.location ?? locate(at, program.cells) };
    });
}

/** The cell of a span, or for one in an imported file the first that calls or imports it. */
function cellToRun(program: Program, at: Span): Cell | undefined {
  const own = ownCells(program.cells).filter(({ isPython }) => isPython);
  const callers = at instanceof Node && program.isImported(at) ? executionPaths(program, at) : [];
  const ids = [at, ...callers.flat()].map(({ cell }) => cell.id);
  return own.find(({ id }) => ids.includes(id)) ?? own.at(-1);
}

/** Those findings of outputs that may be fixed in bulk: not ignored, and editing no ignored line. */
export function applySuppressions<F extends Finding>(
  program: Program,
  policy: Policy,
  findings: readonly F[]
): F[] {
  const isSilenced = ({ pitfall, location }: Finding): boolean => {
    const cell = program.cells.find(({ id }) => id === location?.cellId);
    const line = cell && location && lineSpan(cell, location.line);
    return policy.ignore.includes(pitfall) || (line ? isIgnored(program, pitfall, line) : false);
  };
  return findings.filter(each => !isSilenced(each)).map(each => withoutIgnoredFixes(program, each));
}
