/** How ranks take their GPUs. */

import type { Span } from '../../core/cell';
import { commandsRunning, COUNT_OPTION, optionOf } from '../../core/frameworks/launch-commands';
import { launchesAround } from '../../core/frameworks/torch-launchers';
import { callsOf } from '../../core/python/imports';
import type { Program } from '../../core/python/program';
import type { Node } from '../../core/python/syntax';
import { numberOf } from '../../core/python/values';

export function setDeviceCalls(program: Program): Node[] {
  return callsOf(program, /^torch\.cuda\.set_device$/);
}

/** What starts the ranks that run a node, with how many it starts on this machine. */
export function startersOf(program: Program, node: Node): { at: Span; count?: number }[] {
  const launches = launchesAround(program, node).filter(({ kind }) => kind === 'bare');
  const commands = commandsRunning(program, node).filter(({ launcher }) => launcher !== 'python');
  return [
    ...launches.map(({ call, count }) => ({ at: count ?? call, count: numberOf(program, count) })),
    ...commands.map(command => {
      const option = optionOf(command, COUNT_OPTION);
      return { at: option ?? command, count: Number(option?.text) || undefined };
    })
  ];
}

/** Whether the code shows each rank other GPUs, so that their numbers say nothing. */
export function hidesGpus(program: Program): boolean {
  return program.parsedCells.some(({ root }) => root.text.includes('_VISIBLE_DEVICES'));
}
