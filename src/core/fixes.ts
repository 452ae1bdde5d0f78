import { changesOf, editedProgram } from './edits/apply';
import { UnsafeEdit } from './edits/edit';
import type { Fix } from './finding';
import { type Catalog, type Diagnosis, fixId, type Incident, type Pitfall } from './pitfall';
import { cellsToRerun } from './python/rerun';

/** The fixes that can be built safely for this notebook, best first. */
export function buildFixes(
  pitfall: Pitfall,
  diagnosis: Diagnosis,
  incident: Incident,
  catalog: Catalog
): Fix[] {
  const { program, failedCell } = incident;
  if (!failedCell || diagnosis.isMended) {
    return [];
  }
  return pitfall.remedies.flatMap((remedy): Fix[] => {
    try {
      const plan = remedy.plan(diagnosis, incident);
      if (!plan || plan.edits.length === 0) {
        return [];
      }
      const { cost, effect, untried = remedy.unproven, restart = false } = plan;
      const id = fixId(pitfall, remedy);
      const changes = changesOf(program, plan.edits);
      const edited = editedProgram(program, changes);
      const ids = restart
        ? edited.parsedCells.map(parsed => parsed.root.cell.id)
        : cellsToRerun(
            edited,
            changes.map(change => change.cellId),
            failedCell.id
          );
      const rerun = program.cells
        .slice(0, program.cells.indexOf(failedCell) + 1)
        .map((cell, index) => ({ cellId: cell.id, cell: index + 1 }))
        .filter(({ cellId }) => ids.includes(cellId));
      const automatic = remedy.givesUpNothing && !remedy.unproven && effect === 'keeps-results';
      const provenOn = catalog.provenOn[id] ?? [];
      return [
        {
          id,
          title: remedy.title,
          cost,
          effect,
          automatic,
          restart,
          provenOn,
          untried,
          changes,
          rerun
        }
      ];
    } catch (error) {
      if (error instanceof UnsafeEdit) {
        return [];
      }
      throw error;
    }
  });
}
