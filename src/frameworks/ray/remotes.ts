/** Ray's remote functions, actors and jobs, and whether a message came from one of its workers. */

import { isDefined, unique } from '../../core/collections';
import { memoize } from '../../core/memoize';
import { passesThrough } from '../../core/output/failure';
import { flowOf } from '../../core/python/flow';
import { callsOf, isCallOf, ownName, refersTo, usedImport } from '../../core/python/imports';
import { membersOf } from '../../core/python/members';
import type { Program } from '../../core/python/program';
import { libraryName } from '../../core/python/queries';
import { decoratorsOf, type Node, valuesOf } from '../../core/python/syntax';
import { argumentValue } from '../../core/python/values';
import type { ErrorEvidence } from '../../core/rules/evidence';
import { definitionsIn, functionsRunFor, type Send, sentBy } from '../common/pickling';
import { pipelineOf } from '../tensorflow/datasets';
import { rayTarget } from './calls';

/** See `_private/auto_init_hook.py`. */
const STARTS_RAY = /^ray\.(?:put|get_actor|data\.(?:range|from_\w+|read_\w+)|tune\.run)$/;
const TUNER = /^ray\.tune\.(?:\w+\.)?(?:run|Tuner)$/;
const TRAINER = /^ray\.train\.[\w.]*Trainer$/;
const DATA_STEP = /^(?:map|map_batches|flat_map|filter|map_groups)$/;

/** Ray's name as an import or a call spells it. By itself it is also the end of `array`. */
export const RAY_KEYWORDS = [' ray', ',ray', '\tray', 'ray.init'];

/** The keywords of code that uses Ray, and holds all of these words. */
export function rayKeywords(...words: string[]): string[][] {
  return RAY_KEYWORDS.map(ray => [ray, ...words]);
}

/** A call that has Ray run some of the notebook's code. */
export interface RaySend extends Send {
  kind: 'core' | 'tune' | 'train' | 'data';
  /** The expression that names what is run. */
  target: Node;
}

type Job = Pick<RaySend, 'kind' | 'target'>;

const knownSends = new WeakMap<Program, RaySend[]>();
const onWorkers = new WeakMap<Program, Node[]>();

export function usesRay(program: Program): boolean {
  return usedImport(program, /^ray\b/) !== undefined;
}

/** The calls of `ray.init`, or of other such functions. */
export function rayCalls(program: Program, names: string): Node[] {
  return callsOf(program, new RegExp(`^ray\\.(?:${names})$`));
}

/** Whether a call starts Ray by itself, if that is not up. */
export function startsRay(program: Program, call: Node): boolean {
  const target = rayTarget(call);
  return isCallOf(program, call, STARTS_RAY) || (!!target && remotesOf(program, target).length > 0);
}

/** Whether a message was raised or printed on one of Ray's workers. */
export function isOnRayWorker({ message }: Pick<ErrorEvidence, 'message'>): boolean {
  const carriers = [...message.wrappers, message.exception ?? ''];
  return (
    carriers.some(name =>
      /^(?:RayTaskError|RayActorError|ActorDied|WorkerGroupError)/.test(name)
    ) ||
    message.worker.includes('pid=') ||
    passesThrough(
      message.frames,
      /_raylet\.pyx:.{0,100}execute_task|\/ray\/.{0,200}:_trainable_func$/
    )
  );
}

/** Each call that is sure to hand some of the notebook's functions and classes to Ray. */
export function raySends(program: Program): readonly RaySend[] {
  return memoize(knownSends, program, () => (usesRay(program) ? findSends(program) : []));
}

/** The functions and classes of all those calls. */
export function sentToRay(program: Program): Node[] {
  return raySends(program).flatMap(({ definitions }) => definitions);
}

/** Whether a node is in code that Ray's workers run. */
export function runsOnWorker(program: Program, node: Node): boolean {
  const functions = memoize(onWorkers, program, () => functionsRunFor(program, sentToRay(program)));
  return functions.some(each => each.contains(node));
}

function findSends(program: Program): RaySend[] {
  return program.calls.flatMap(call => {
    const job = jobOf(program, call);
    if (!job || sentBy(program, call).length === 0) {
      return [];
    }
    const actor = job.target.child('object');
    const definitions = [
      ...definitionsIn(program, job.target),
      ...(actor ? actorClassesOf(program, actor) : [])
    ];
    return definitions.length > 0 ? [{ call, definitions: unique(definitions), ...job }] : [];
  });
}

function jobOf(program: Program, call: Node): Job | undefined {
  const [first] = valuesOf(call);
  const as = (kind: RaySend['kind'], target?: Node): Job | undefined => target && { kind, target };
  if (isCallOf(program, call, TUNER)) {
    return as(
      'tune',
      argumentValue(program, call, 'trainable') ??
        argumentValue(program, call, 'run_or_experiment', 0)
    );
  }
  if (isCallOf(program, call, TRAINER)) {
    return as('train', argumentValue(program, call, 'train_loop_per_worker', 0));
  }
  const isDataStep =
    DATA_STEP.test(ownName(program, call)) &&
    libraryName(program, call) !== '' &&
    pipelineOf(program, call).some(step => isCallOf(program, step, /^ray\.data\./));
  return isDataStep ? as('data', first) : as('core', rayTarget(call));
}

/** A function or class as `ray.remote` has wrapped it. */
export interface Remote {
  definition: Node;
  /** The `ray.remote` that wraps it: a decorator's expression, or a call. */
  marker: Node;
}

/** What an expression stands for, if on every path that is a remote function or an actor class. */
export function remotesOf(program: Program, node: Node): Remote[] {
  const found = flowOf(program)
    .originsOf(node)
    .map((origin): Remote | undefined => {
      const marker = origin.is('call') ? origin : decoratorsOf(origin)[0];
      const [definition] = definitionsIn(program, origin);
      const callee = marker?.child('function');
      const options = [marker, callee].find(
        each => each && isCallOf(program, each, /^ray\.remote$/)
      );
      const isRemote = options !== undefined || refersTo(program, marker, /^ray\.remote$/);
      return isRemote && definition && marker
        ? { definition, marker: options ?? marker }
        : undefined;
    });
  return found.every(isDefined) ? found : [];
}

/** The classes of the actors that an expression is a handle of, if it is one on every path. */
export function actorClassesOf(program: Program, node: Node): Node[] {
  const classes = membersOf(program, node).map(origin => {
    const made = origin.is('call') ? rayTarget(origin) : undefined;
    const [remote] = made ? remotesOf(program, made) : [];
    return remote?.definition.is('class_definition') ? remote.definition : undefined;
  });
  return classes.every(isDefined) ? unique(classes) : [];
}

/** Whether a message was raised, or logged, while Ray unpickled a result or an argument. */
export function failsInUnpickling(evidence: ErrorEvidence): boolean {
  const { text, exception, wrappers, frames } = evidence.message;
  return (
    /ERROR serialization\.py:\d+ -- /.test(text) ||
    [exception, ...wrappers].includes('RaySystemError') ||
    passesThrough(frames, /\/ray\/(?:_private\/)?serialization\.py:_?deserialize/)
  );
}
