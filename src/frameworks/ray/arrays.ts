/** The NumPy arrays that source makes, which Ray shares between its processes. */

import { agreed, isDefined } from '../../core/collections';
import { callsOf, importedNames, isCallOf, ownName } from '../../core/python/imports';
import type { Program } from '../../core/python/program';
import { soleOrigin } from '../../core/python/queries';
import { type Node, valuesOf } from '../../core/python/syntax';
import { argumentValue, hasUnknownArguments, numberOf, stringOf } from '../../core/python/values';

/** By the position of their `shape` or `size`. */
const SHAPED: [RegExp, number][] = [
  [/^numpy\.(?:zeros|ones|empty|full|random\.(?:random|random_sample|standard_normal))$/, 0],
  [/^numpy\.random\.(?:normal|uniform|randint)$/, 2]
];
const BY_DIMENSIONS = /^numpy\.random\.randn?$/;

/** The calls that may make an array. */
export function arraysOf(program: Program): Node[] {
  return callsOf(program, /^numpy\./);
}

/** Whether an expression makes an array of numbers. */
export function isNewArray(program: Program, node: Node): boolean {
  const isRange = isCallOf(program, node, /^numpy\.(?:arange|linspace|eye)$/);
  const items = isCallOf(program, node, /^numpy\.array$/) ? (valuesOf(node)[0]?.find() ?? []) : [];
  const isSpelledOut =
    items[0]?.is('list') === true && items.every(each => each.is('list', 'integer', 'float'));
  return (
    (isRange || isSpelledOut || dimensionsOf(program, node).length > 0) &&
    itemBytesOf(program, node) !== undefined
  );
}

/** The size of the array that an expression makes, where the source gives its shape. */
export function bytesOf(program: Program, node: Node): number | undefined {
  const lengths = dimensionsOf(program, node).map(each => numberOf(program, each));
  const item = itemBytesOf(program, node);
  return item && lengths.length > 0 && lengths.every(isDefined)
    ? lengths.reduce((product, length) => product * length, item)
    : undefined;
}

function dimensionsOf(program: Program, call: Node): Node[] {
  if (isCallOf(program, call, BY_DIMENSIONS)) {
    return valuesOf(call);
  }
  const position = SHAPED.find(([api]) => isCallOf(program, call, api))?.[1];
  const shape =
    position === undefined
      ? undefined
      : (argumentValue(program, call, 'shape') ?? argumentValue(program, call, 'size', position));
  const origin = soleOrigin(program, shape);
  return origin?.is('tuple', 'list') ? origin.children : [shape].filter(isDefined);
}

function itemBytesOf(program: Program, call: Node): number | undefined {
  const position = { zeros: 1, ones: 1, empty: 1, array: 1, full: 2, randint: 3 }[
    ownName(program, call)
  ];
  const given = argumentValue(program, call, 'dtype', position);
  if (!given) {
    return hasUnknownArguments(program, call) ? undefined : 8;
  }
  const origin = soleOrigin(program, given);
  const type = stringOf(program, given) ?? (origin && agreed(importedNames(program, origin)));
  const [isNumber, bits = 64] = /^(?:numpy\.)?(?:float|u?int)(\d+)?$/.exec(type ?? '') ?? [];
  return isNumber ? Number(bits) / 8 : undefined;
}
