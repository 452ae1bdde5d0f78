/** From a pitfall's rewrites to the fixes that are offered. */

import { changesOf, checkedProgram } from '../edits/apply';
import { type CellChange, UnsafeEdit } from '../edits/edit';
import { Program } from '../python/program';
import { planRerun } from '../rerun/rerun';
import type { RunContext } from './evidence';
import type { Fix } from './finding';
import { type Catalog, type Diagnosis, fixId, type Pitfall } from './pitfall';
import { coverageOf } from './proofs';

/**
 * `tried` fixes have been tried on the program, and `complete` ones also name the cells to run. That
 * takes a parse each, so whoever applies many takes `draft` ones, and completes those that it chooses.
 */
export type FixDetail = 'complete' | 'tried' | 'draft';

/** The fixes that can be built safely for this notebook, best first. */
export function buildFixes(
  pitfall: Pitfall,
  diagnosis: Diagnosis,
  context: RunContext,
  catalog: Catalog,
  detail: FixDetail = 'complete'
): Fix[] {
  const { program, environment, failedCell, userFrames } = context;
  if (!failedCell || diagnosis.isAlreadyFixed) {
    return [];
  }
  const stop = userFrames.find(({ cell }) => cell.id === failedCell.id);
  const number = program.cells.findIndex(({ id }) => id === failedCell.id) + 1;
  return pitfall.fixes.flatMap((provider): Fix[] => {
    try {
      const plan = provider.build(diagnosis, context);
      if (!plan || plan.edits.length === 0) {
        return [];
      }
      const id = fixId(pitfall, provider);
      const { provenOn, testedWith, untried } = coverageOf(id, environment, catalog);
      // Another extension answers for the marks of its own fixes.
      const isCompared = catalog.proofs[id]?.isCompared ?? id.includes('.');
      const isUncompared = plan.effect === 'keeps-results' && !isCompared;
      const effect = isUncompared ? 'changes-results' : plan.effect;
      const { cost, isSafe = provider.isSafe } = plan;
      const changes = changesOf(program, plan.edits);
      // A kernel keeps the modules that it has imported.
      const editsImport = changes.some(({ file }) => file !== undefined);
      const restart = (plan.restart ?? false) || editsImport;
      // Where a fix leaves its finding's cell as it is and edits one below, that is the one to run.
      const next = changes.find(({ file, cell }) => file === undefined && cell >= number);
      const below = context.isFromSource && next && next.cell > number ? next : undefined;
      const draft: Fix = {
        ...{ id, title: provider.title, cost, effect, isUncompared, provenOn, testedWith },
        automatic: isSafe && effect === 'keeps-results' && !editsImport,
        untried: plan.untried ?? provider.unproven ?? untried,
        changes,
        run: below
          ? { last: below.cellId, restart }
          : { last: failedCell.id, stoppedAt: stop?.start, restart },
        restart,
        rerun: []
      };
      if (detail === 'complete') {
        return [withRerun(draft, afterRunning(program, changes), catalog, program)];
      }
      if (detail === 'tried') {
        checkedProgram(program, changes);
      }
      return [draft];
    } catch (error) {
      if (error instanceof UnsafeEdit) {
        return [];
      }
      throw error;
    }
  });
}

/** A fix with the cells that must run, where `edited` is the notebook that has it. */
export function withRerun(fix: Fix, edited: Program, catalog: Catalog, earlier?: Program): Fix {
  const { cells, restart, risk } = planRerun({ ...fix.run, program: edited }, catalog, earlier);
  return { ...fix, rerun: cells, restart, risk };
}

/** The program after changes that are made once its cells have run. */
export function afterRunning(program: Program, changes: readonly CellChange[]): Program {
  const edited = checkedProgram(program, changes);
  const cells = edited.cells.map((cell, index) => ({
    ...cell,
    ranSource: cell.ranSource ?? program.cells[index]?.source
  }));
  return new Program(cells, program.parser, edited);
}
