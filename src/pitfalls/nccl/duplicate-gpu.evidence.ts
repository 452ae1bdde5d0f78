/** Whether a fixed `set_device` puts several ranks of one machine on one GPU. */

import { isDefined, reachable } from '../../core/collections';
import { isCertain } from '../../core/frameworks/certainty';
import { mentions } from '../../core/frameworks/source';
import { DDP, groupInits, groupSettings } from '../../core/frameworks/torch';
import { launchesAround } from '../../core/frameworks/torch-launchers';
import { isOneProcess, startersOf } from '../../core/frameworks/torch-ranks';
import { lookUpsOf } from '../../core/frameworks/torch-variables';
import { routesTo } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { callsOf, isCallOf, refersTo, usesModule } from '../../core/python/imports';
import { literalOf } from '../../core/python/literals';
import type { Program } from '../../core/python/program';
import {
  argument,
  calleeName,
  functionAround,
  type Node,
  receiverOf,
  valuesOf
} from '../../core/python/syntax';
import { storesTo, stringOf } from '../../core/python/values';

const CHOOSES_DEVICE = /^torch\.(?:cuda\.device|set_default_device|accelerator\.\w*device_\w+)$/;
/** A list of several GPUs on a command line is the same for all of its ranks. */
const HIDES_GPUS = /_VISIBLE_DEVICES(?!=\d+,\d)|gpus-per-task|gpu-bind|SLURM_LOCALID/;

export function sharesGpu(program: Program, call: Node): boolean {
  return (
    runsWithNccl(program, call) &&
    hasNeighbours(program, call) &&
    !mentions(program, HIDES_GPUS) &&
    // NCCL works on the GPU that its tensors are on, whichever is the current one.
    decidingDevices(program, call).every(device => isSameForAll(program, device))
  );
}

/** Whether the code gives a GPU's number elsewhere than to `set_device`. */
export function namesGpu(program: Program): boolean {
  return (
    program.find('string_content').some(({ text }) => /^cuda:\d/.test(text)) ||
    program.calls
      .flatMap(call => devicesGivenTo(program, call))
      .flatMap(device => partsOf(program, device))
      .some(part => part.is('integer'))
  );
}

/** Whether code that makes an NCCL group is sure to make the call too. */
function runsWithNccl(program: Program, call: Node): boolean {
  const owners = groupInits(program)
    .filter(init => program.inSameModule(init, call))
    .filter(init => stringOf(program, groupSettings(init).backend) === 'nccl')
    .flatMap(init => routesTo(program, init))
    .map(([first]) => first && functionAround(first));
  return routesTo(program, call).some(
    route => owners.includes(functionAround(route[0] ?? call)) && isCertain(route)
  );
}

/** `RANK` and `WORLD_SIZE` do not tell: with one rank on each machine, GPU 0 is right. */
function hasNeighbours(program: Program, call: Node): boolean {
  const starters = startersOf(program, call);
  if (starters.some(({ count = 0 }) => count > 1)) {
    return true;
  }
  const isAlone = starters.length > 0 && starters.every(({ count }) => count === 1);
  // Ray shows each worker a GPU of its own.
  if (isAlone || isOneProcess(program) || usesModule(program, /^ray\b/)) {
    return false;
  }
  const isSpawned = launchesAround(program, call).some(
    ({ kind, count }) => kind === 'bare' && count
  );
  const asked = program.calls.filter(
    each =>
      /^(?:get|getenv|add_argument)$/.test(calleeName(each)) &&
      /^(?:LOCAL_RANK|--local[-_]rank)$/.test(String(literalOf(valuesOf(each)[0])))
  );
  const readsLocalRank = [...lookUpsOf(program, 'LOCAL_RANK'), ...asked].some(each =>
    program.inSameModule(each, call)
  );
  return isSpawned || (readsLocalRank && storesTo(program, 'LOCAL_RANK').length === 0);
}

/** The `device_ids` of DDP where all wrappers have them, and otherwise every device that is named. */
function decidingDevices(program: Program, call: Node): Node[] {
  const isOwn = (each: Node): boolean => program.inSameModule(each, call);
  const ids = callsOf(program, DDP)
    .filter(isOwn)
    .map(wrapper => argument(wrapper, 'device_ids', 1));
  return ids.length > 0 && ids.every(each => each && !each.is('none'))
    ? ids.filter(isDefined)
    : program.calls.filter(isOwn).flatMap(each => devicesGivenTo(program, each));
}

function devicesGivenTo(program: Program, call: Node): Node[] {
  const isMove = receiverOf(call) !== undefined && /^(?:to|cuda)$/.test(calleeName(call));
  const isFirst = isMove || isCallOf(program, call, CHOOSES_DEVICE);
  return [
    argument(call, 'device', isFirst ? 0 : undefined),
    ...['device_id', 'device_ids', 'device_map'].map(keyword => argument(call, keyword))
  ].filter(isDefined);
}

function isSameForAll(program: Program, device: Node): boolean {
  return partsOf(program, device).every(
    part =>
      literalOf(part) !== undefined ||
      isCallOf(program, part, /^torch\.cuda\.current_device$/) ||
      refersTo(program, part, /^torch\.(?:b?float\d*|u?int\d*|long|half|double|bool)$/)
  );
}

/** What a device is made of, through lists and `torch.device(…)`. */
function partsOf(program: Program, device: Node): Node[] {
  const inside = (node: Node): Node[] => {
    if (isCallOf(program, node, /^torch\.device$/)) {
      return valuesOf(node);
    }
    return node.is('list')
      ? node.children
      : flowOf(program)
          .originsOf(node)
          .filter(origin => origin !== node);
  };
  return reachable([device], inside).filter(part => inside(part).length === 0);
}
