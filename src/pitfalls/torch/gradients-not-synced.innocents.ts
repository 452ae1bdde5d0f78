/** The ways in which code without a call of DDP can still be right. */

import { agreed } from '../../core/collections';
import {
  COLLECTIVES,
  DISTRIBUTED_SAMPLER,
  distributedCalls,
  groupInits,
  groupSettings,
  ownClassesOf
} from '../../core/frameworks/torch';
import { runsUnderLauncher } from '../../core/frameworks/torch-launchers';
import { settingsOf } from '../../core/frameworks/torch-variables';
import { contextsOf } from '../../core/python/context';
import { flowOf } from '../../core/python/flow';
import { callsOf, isCallOf, refersTo, usesModule } from '../../core/python/imports';
import type { Program } from '../../core/python/program';
import { calleeName, decoratorsOf, type Node, valuesOf } from '../../core/python/syntax';
import { constantOf, numberOf } from '../../core/python/values';

const OTHER_PARALLELISM =
  /^torch\.distributed\.(?:_?(?:fsdp|composable|tensor|shard)|pipelin|rpc|autograd|optim|algorithms|nn|device_mesh)/;
const METRIC = /loss|acc|correct|total|count|metric|score|stat|num_|err/i;
const KNOWN_MODEL = /^(?:torch\.nn|torchvision\.models|timm|transformers)\./;
/** What takes a model without wrapping it, or touching its gradients. */
const HARMLESS = /^(?:print|len|type|isinstance|torch\.|copy\.|wandb\.|torchinfo\.|torchsummary\.)/;

export function isOneProcess(program: Program): boolean {
  const sizes = groupInits(program).map(init => {
    const { size } = groupSettings(init);
    const set = settingsOf(program, 'WORLD_SIZE').map(value => Number(constantOf(program, value)));
    return size ? numberOf(program, size) : program.isInteractive(init) ? agreed(set) : undefined;
  });
  return agreed(sizes) === 1;
}

/** Whether the code shards the model, or sends anything between ranks that is not plainly a metric. */
export function maySyncOtherwise(program: Program): boolean {
  const sent = distributedCalls(program, `${COLLECTIVES}|i?send|i?recv|batch_isend_irecv`).filter(
    call => calleeName(call) !== 'barrier'
  );
  const isMetric = (call: Node): boolean => METRIC.test(valuesOf(call)[0]?.text ?? '');
  const touchesGradients = program
    .find('attribute')
    .some(node => /^(?:_?grad|register_\w*hook)$/.test(node.child('attribute')?.text ?? ''));
  return (
    usesModule(program, OTHER_PARALLELISM) ||
    callsOf(program, OTHER_PARALLELISM).length > 0 ||
    !sent.every(isMetric) ||
    (sent.length > 0 && touchesGradients) ||
    program.calls.some(call =>
      /(?:average|sync|reduce)\w*_(?:grad|param|weight|model)/i.test(calleeName(call))
    )
  );
}

export function isWithoutGradients(program: Program, node: Node): boolean {
  const isOff = ({ text }: Node): boolean => /no_grad|inference_mode/.test(text);
  return (
    contextsOf(program, node).some(({ manager }) => isOff(manager)) ||
    node.ancestors().some(each => each.is('function_definition') && decoratorsOf(each).some(isOff))
  );
}

/** Whether a call makes a model that no other code can have wrapped. */
export function isFreshModel(program: Program, made: Node): boolean {
  return (
    !isCallOf(program, made, /Parallel$/) &&
    (ownClassesOf(program, made).length > 0 || isCallOf(program, made, KNOWN_MODEL))
  );
}

/** Whether a node's module makes a group and deals its data out by rank, and names no wrapper. */
export function sharesData(program: Program, node: Node): boolean {
  const isOwn = (each: Node): boolean => program.inSameModule(each, node);
  const isInRanks = (init: Node): boolean =>
    isOwn(init) &&
    (!program.isInteractive(node) ||
      runsUnderLauncher(program, node) === runsUnderLauncher(program, init));
  const isDealt =
    callsOf(program, DISTRIBUTED_SAMPLER).some(isOwn) ||
    program.find('slice').some(slice => isOwn(slice) && /rank.*::/.test(slice.text));
  const namesWrapper = program.reads.some(
    read =>
      isOwn(read) &&
      [read, read.enclosing('call')?.child('function')].some(each =>
        refersTo(program, each, /DataParallel|DDP$/)
      )
  );
  return groupInits(program).some(isInRanks) && isDealt && !namesWrapper;
}

/** Whether a model is passed to code that the source does not show. */
export function isHandedOut(program: Program, isModel: (node: Node) => boolean): boolean {
  const flow = flowOf(program);
  return program.calls.some(
    call =>
      flow.targetsOf(call).length === 0 &&
      !isCallOf(program, call, HARMLESS) &&
      valuesOf(call).some(isModel)
  );
}
