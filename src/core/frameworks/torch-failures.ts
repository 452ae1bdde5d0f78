/** Which of PyTorch's launches has failed, and what it has left in the kernel. */

import type { Edit } from '../edits/edit';
import { passesThrough } from '../failure/failure';
import { onTrail } from '../incident';
import type { Incident } from '../pitfall';
import { cellsToRerun } from '../python/rerun';
import type { Node } from '../python/syntax';
import { isUnderInitializedTest } from '../python/certainty';
import { isInFailedCell, messagesOf } from '../last-run';
import { type Command, launchCommands } from './launch-commands';
import { groupInits } from './torch';
import { kernelRoutes, type Launch, launchesOf, topLevelRoutes } from './torch-launchers';

const LAUNCHER_FRAME =
  /torch\/(?:distributed\/(?:launch|run|elastic)|multiprocessing\/spawn)|accelerate\/(?:launchers|commands|state|utils\/launch)|deepspeed\/launcher|strategies\/(?:launchers|ddp)/;

/** The launch that failed: the one on the trail, or else those that the failed cell makes. */
export function failedLaunches(incident: Incident): Launch[] {
  const { program } = incident;
  const launches = launchesOf(program);
  const traced = onTrail(
    incident,
    launches.map(({ call }) => call)
  );
  const isRunByCell = (call: Node): boolean =>
    topLevelRoutes(program, call).some(([first = call]) => isInFailedCell(incident, first));
  return launches.filter(({ call }) =>
    traced.length > 0 ? traced.includes(call) : isRunByCell(call)
  );
}

/** The commands of the failed cell that start a script. */
export function failedCommands(incident: Incident): Command[] {
  return launchCommands(incident.program).filter(command =>
    isInFailedCell(incident, command.call ?? command)
  );
}

/** Whether the output alone shows that a launcher had started several processes. */
export function showsLauncher(incident: Incident): boolean {
  return messagesOf(incident).some(
    ({ exception = '', worker, frames }) =>
      /^(?:ChildFailedError|ProcessRaisedException)$/.test(exception) ||
      /\[rank\d|child/.test(worker) ||
      passesThrough(frames, LAUNCHER_FRAME)
  );
}

/** A failed `notebook_launcher` leaves its store in the kernel, where new ranks read dead addresses. */
export function hasStaleStore(incident: Incident): boolean {
  return (
    incident.failure.length > 0 &&
    failedLaunches(incident).some(({ kind }) => kind === 'accelerate')
  );
}

/** Whether the cells that run again after these edits would meet that, or make the kernel's group twice. */
export function needsRestart(incident: Incident, edits: readonly Edit[]): boolean {
  const { program, failedCell } = incident;
  if (hasStaleStore(incident)) {
    return true;
  }
  const again = cellsToRerun(
    program,
    edits.map(({ cell }) => cell.id),
    failedCell?.id ?? ''
  );
  return groupInits(program)
    .filter(init => !isUnderInitializedTest(init))
    .flatMap(init => kernelRoutes(program, init))
    .some(([first]) => first && again.includes(first.cell.id));
}
