/** The wrappers on which an attribute is looked up. */

import { flowOf } from '../../core/python/flow';
import { isCallOf } from '../../core/python/imports';
import { assignedValue } from '../../core/python/names';
import { statementsBefore } from '../../core/python/needs';
import type { Program } from '../../core/python/program';
import { anyOf, attributeStores, loopsAround } from '../../core/python/queries';
import { type Node, receiverOf, valuesOf } from '../../core/python/syntax';
import { APEX_DDP, DATA_PARALLEL, DDP, modelOrigins } from '../../frameworks/torch/distributed';

export const WRAPPER = anyOf(DDP, APEX_DDP, DATA_PARALLEL);

/** Those of an object that is never anything else. */
export function lastingWrappers(program: Program, access: Node): Node[] {
  return wrappersAs(program, access.child('object'));
}

/** Those of an object that can be nothing else at this place. */
export function wrappersBehind(program: Program, access: Node): Node[] {
  const model = access.child('object');
  const stored = model?.is('attribute') ? latestValue(program, model) : undefined;
  const lasting = lastingWrappers(program, access);
  return lasting.length > 0 ? lasting : wrappersAs(program, stored);
}

function wrappersAs(program: Program, model: Node | undefined): Node[] {
  const origins = modelOrigins(program, model);
  const isWrapper = (each: Node): boolean => isCallOf(program, each, WRAPPER);
  return origins.every(isWrapper) ? origins : [];
}

/** What a statement above has stored in `holder.name`, if nothing since can have replaced it. */
function latestValue(program: Program, read: Node): Node | undefined {
  const stores = attributeStores(program, read.child('attribute')?.text ?? '').filter(
    store => store.child('left')?.text === read.text
  );
  const before = stores.length > 0 ? statementsBefore(program, read) : [];
  const latest = stores.filter(store => before.includes(store.statement())).at(-1);
  if (!latest) {
    return undefined;
  }
  // A loop around the read also runs what stands below it.
  const loop = loopsAround(read)
    .filter(each => !each.contains(latest))
    .at(-1);
  const isSince = (node: Node): boolean =>
    program.precedes(latest, node) && (program.precedes(node, read) || !!loop?.contains(node));
  const holder = read.child('object')?.text;
  const isHolder = (node: Node | undefined): boolean =>
    node?.text === holder || node?.text === 'super()';
  const mayReplace = (call: Node): boolean =>
    [receiverOf(call), ...valuesOf(call)].some(isHolder) ||
    flowOf(program)
      .targetsOf(call)
      .some(target => stores.some(store => target.contains(store)));
  const isRebound = program
    .find('assignment')
    .filter(isSince)
    .flatMap(each => each.child('left') ?? [])
    .flatMap(left => (left.is('pattern_list', 'tuple_pattern') ? left.children : left))
    .some(target => target.text === read.text || isHolder(target));
  return isRebound || program.calls.filter(isSince).some(mayReplace)
    ? undefined
    : assignedValue(latest);
}
