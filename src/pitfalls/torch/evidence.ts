/** What PyTorch's pitfalls ask of the source and of a failure before they speak. */

import { agreed } from '../../core/collections';
import type { Edit } from '../../core/edits/edit';
import type { Environment } from '../../core/environment/environment';
import { passesThrough } from '../../core/failure/failure';
import { type Command, launchCommands } from '../../core/frameworks/launch-commands';
import { groupInits, groupSettings } from '../../core/frameworks/torch';
import {
  kernelRoutes,
  type Launch,
  launchesOf,
  topLevelRoutes
} from '../../core/frameworks/torch-launchers';
import { settingsOf } from '../../core/frameworks/torch-variables';
import { onTrail } from '../../core/incident';
import type { Incident } from '../../core/pitfall';
import { callsRunBy, conditionsAround, isGuarded } from '../../core/python/context';
import { statementsBefore } from '../../core/python/needs';
import type { Program } from '../../core/python/program';
import { cellsToRerun } from '../../core/python/rerun';
import { functionAround, type Node } from '../../core/python/syntax';
import { constantOf, numberOf } from '../../core/python/values';

const MAIN_GUARD = /^__name__\s*==\s*["']__main__["']$/;
const BRANCHES = ['conditional_expression', 'boolean_operator', 'except_clause', 'case_clause'];

/** Whether nothing on a chain of calls can skip its end, or catch its error. */
export function isCertain(program: Program, route: readonly Node[]): boolean {
  return route.every(
    place =>
      !isGuarded(place) &&
      !place.enclosing(...BRANCHES) &&
      conditionsAround(place).every(({ text }) => MAIN_GUARD.test(text)) &&
      !(functionAround(place) && statementsBefore(program, place).some(mayReturn))
  );
}

function mayReturn(statement: Node): boolean {
  return statement
    .find('return_statement')
    .some(each => functionAround(each) === functionAround(statement));
}

export function isUnderMainGuard(node: Node): boolean {
  return conditionsAround(node).some(({ text }) => MAIN_GUARD.test(text));
}

/** The calls that have run, in the same process, by the end of a chain of calls. */
export function callsBefore(program: Program, route: readonly Node[]): Node[] {
  return route
    .flatMap(place => statementsBefore(program, place))
    .flatMap(statement => callsRunBy(program, statement));
}

/** The launch that failed: the one on the trail, or else those that the failed cell makes. */
export function failedLaunches(incident: Incident): Launch[] {
  const { program, failedCell } = incident;
  const launches = launchesOf(program);
  const traced = onTrail(
    incident,
    launches.map(({ call }) => call)
  );
  const isInFailedCell = (call: Node): boolean =>
    topLevelRoutes(program, call).some(([first]) => first?.cell.id === failedCell?.id);
  return launches.filter(({ call }) =>
    traced.length > 0 ? traced.includes(call) : isInFailedCell(call)
  );
}

export function failedCommands({ program, failedCell }: Incident): Command[] {
  return launchCommands(program).filter(
    command => (command.call ?? command).cell.id === failedCell?.id
  );
}

const LAUNCHER_FRAME =
  /torch\/(?:distributed\/(?:launch|run|elastic)|multiprocessing\/spawn)|accelerate\/(?:launchers|commands|state|utils\/launch)|deepspeed\/launcher|strategies\/(?:launchers|ddp)/;

/** Whether the output alone shows that a launcher had started several processes. */
export function showsLauncher({ failure }: Incident): boolean {
  return failure
    .flatMap(({ messages }) => messages)
    .some(
      ({ exception = '', worker, frames }) =>
        /^(?:ChildFailedError|ProcessRaisedException)$/.test(exception) ||
        /\[rank\d|child/.test(worker) ||
        passesThrough(frames, LAUNCHER_FRAME)
    );
}

/** The system that the kernel runs on, by the probe or else by the paths in the traceback. */
export function platformOf({ environment, message }: Incident): Environment['platform'] {
  if (environment.platform) {
    return environment.platform;
  }
  if (passesThrough(message.frames, /^[A-Za-z]:\/|\/(?:Lib|AppData)\//)) {
    return 'windows';
  }
  return passesThrough(message.frames, /^\/(?:Users|Library|opt\/homebrew)\//)
    ? 'macos'
    : undefined;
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
    .filter(init => conditionsAround(init).every(({ text }) => !text.includes('is_initialized')))
    .flatMap(init => kernelRoutes(program, init))
    .some(([first]) => first && again.includes(first.cell.id));
}

/** Whether every group that the code makes has one rank. */
export function isOneProcess(program: Program): boolean {
  const sizes = groupInits(program).map(init => {
    const { size } = groupSettings(init);
    const set = settingsOf(program, 'WORLD_SIZE').map(value => Number(constantOf(program, value)));
    return size ? numberOf(program, size) : program.isInteractive(init) ? agreed(set) : undefined;
  });
  return agreed(sizes) === 1;
}

/** Whether a piece of code was written after its cell last ran. */
export function isUnrun(program: Program, { cell, text }: Node): boolean {
  return program.cells.find(({ id }) => id === cell.id)?.ranSource?.includes(text) === false;
}
