/** Whether a model's outputs can stay on the ranks that computed them. */

import { isDefined } from '../../../core/collections';
import { usesModule } from '../../../core/python/imports';
import type { Program } from '../../../core/python/program';
import {
  argument,
  argumentsOf,
  callTaking,
  type Node,
  valuesOf
} from '../../../core/python/syntax';
import {
  argumentValue,
  hasUnknownArguments,
  originCalls,
  stringOf
} from '../../../core/python/values';
import { apiPaths } from '../../../frameworks/common/api-paths';
import { modelCalledBy, ownClassesOf } from '../../../frameworks/torch/distributed';
import { isInNotebook } from '../../model/names';

const BY_CLASS = /^torch\.nn\.(?:CrossEntropyLoss|NLLLoss|functional\.(?:cross_entropy|nll_loss))$/;
const BY_ELEMENT =
  /^torch\.nn\.(?:(?:MSE|L1|SmoothL1|Huber|BCE|BCEWithLogits)Loss|functional\.(?:(?:mse|l1|smooth_l1|huber)_loss|binary_cross_entropy\w*))$/;

/** The methods that keep the samples in their order on the first axis, by their arguments. */
const KEEPS_ROWS: Record<string, (first?: string, second?: string) => boolean> = {
  float: () => true,
  contiguous: () => true,
  view: first => first === '-1',
  reshape: first => first === '-1',
  permute: first => first === '0',
  flatten: (first, second) => first === '0' && second === '1',
  transpose: (first, second) => first === '1' && second === '2',
  squeeze: first => first === '1' || first === '-1'
};

/**
 * The standard losses that take the outputs of a model's call, if nothing else reads their samples.
 * A loss that the model returns itself is a single number, and needs none.
 */
export function lossesOnOwnRows(program: Program, call: Node): Node[] | undefined {
  const returnsLoss =
    usesModule(program, /^transformers\b/) &&
    ownClassesOf(program, modelCalledBy(call)).length === 0;
  const seen = new Set<Node>();

  const ofAll = (values: readonly Node[], search: typeof ofValue): Node[] | undefined => {
    const found = values.map(search);
    return found.every(isDefined) ? found.flat() : undefined;
  };
  const ofTarget = (target: Node): Node[] | undefined => {
    if (!target.is('identifier') || seen.has(target)) {
      return undefined;
    }
    seen.add(target);
    const reads = program.reads.filter(
      read =>
        read.text === target.text && program.bindingsOf(read).some(({ node }) => node === target)
    );
    const isUpdated = program
      .find('augmented_assignment')
      .some(each => each.child('left')?.text === target.text);
    return reads.some(isScalar) ? [] : isUpdated ? undefined : ofAll(reads, ofValue);
  };
  const ofValue = (value: Node): Node[] | undefined => {
    const { parent = value } = value;
    const left = value.field === 'right' && parent.is('assignment') && parent.child('left');
    if (left) {
      const isUnpacked = value === call && left.is('pattern_list', 'tuple_pattern');
      return ofAll(isUnpacked ? left.children : [left], ofTarget);
    }
    if (value.field === 'value' && parent.is('subscript')) {
      return parent.child('subscript')?.text === ':' ? ofValue(parent) : undefined;
    }
    const [name, use] = [memberOf(value), parent.parent];
    if (name === undefined || !use) {
      const loss = callTaking(value);
      return loss && argument(loss, 'input', 0) === value && isStandardLoss(program, loss)
        ? [loss]
        : undefined;
    }
    const [first, second] = parent.field === 'function' ? argumentsOf(use) : [];
    const axis = name === 'size' ? first : name === 'shape' ? use.child('subscript') : undefined;
    if (axis?.text === '-1' || (name === 'loss' && returnsLoss)) {
      return [];
    }
    const keepsRows =
      Object.hasOwn(KEEPS_ROWS, name) && KEEPS_ROWS[name]?.(first?.text, second?.text);
    return name === 'logits' ? ofValue(parent) : keepsRows ? ofValue(use) : undefined;
  };
  return isInNotebook(program, call) ? ofValue(call) : undefined;
}

/** The `b` of `value.b`. */
function memberOf(value: Node): string | undefined {
  return value.field === 'object' ? value.parent?.child('attribute')?.text : undefined;
}

/** Only a single number can start a backward pass without an argument. */
function isScalar(value: Node): boolean {
  const call = value.parent?.parent;
  return memberOf(value) === 'backward' && call?.is('call') === true && valuesOf(call).length === 0;
}

/** A mean or a sum of one term for each element of the targets. */
function isStandardLoss(program: Program, call: Node): boolean {
  const paths = apiPaths(program, call.child('function'));
  const isOf = (api: RegExp): boolean => paths.length > 0 && paths.every(path => api.test(path));
  const makers = originCalls(program, call.child('function'));
  const options = (name: string): Node[] =>
    [call, ...makers].flatMap(each => argumentValue(program, each, name) ?? []);
  const positional = (each: Node): number =>
    argumentsOf(each).filter(given => !given.is('keyword_argument')).length;
  return (
    (isOf(BY_CLASS) || (isOf(BY_ELEMENT) && !['weight', 'pos_weight'].flatMap(options)[0])) &&
    isInNotebook(program, call) &&
    positional(call) === 2 &&
    !hasUnknownArguments(program, call) &&
    makers.every(each => positional(each) === 0 && !ownClassesOf(program, each)[0]) &&
    !['size_average', 'reduce'].flatMap(options)[0] &&
    options('reduction').every(each => /^(?:mean|sum)$/.test(stringOf(program, each) ?? ''))
  );
}
