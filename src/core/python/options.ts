/** The defaults of a script's `argparse` options. */

import { addTo } from '../collections';
import { memoize } from '../memoize';
import { literalOf } from './literals';
import type { Program } from './program';
import {
  argument,
  argumentsOf,
  calleeName,
  callTaking,
  type Node,
  receiverOf,
  valuesOf
} from './syntax';

const declarations = new WeakMap<Program, Map<string, Node[]>>();

/** Whether a call gives the namespace of the command line's options. */
export function parsesOptions(call: Node): boolean {
  return calleeName(call) === 'parse_args' && receiverOf(call) !== undefined;
}

/**
 * The default of the option that such a call stores under a name. There is none where a launcher
 * passes the option, where the user must, or where the code may put another in its place.
 */
export function optionDefault(program: Program, call: Node, name: string): Node | undefined {
  const [given] = valuesOf(call);
  const takesNothing = !given || (given.is('list') && given.children.length === 0);
  const [declaration, ...others] = declarationsOf(program).get(name) ?? [];
  if (
    !declaration ||
    others.length > 0 ||
    !takesNothing ||
    program.libraries.isLauncherOption(name)
  ) {
    return undefined;
  }
  const isPlain = ['action', 'required', 'nargs'].every(key => !argument(declaration, key));
  const value = isPlain ? argument(declaration, 'default') : undefined;
  // A default that is a string goes through `type`.
  const isConverted =
    value?.is('string') && (argument(declaration, 'type')?.text ?? 'str') !== 'str';
  return isConverted ? undefined : value;
}

/** The names under which the program's options are stored, where their defaults can be told. */
export function optionNames(program: Program): string[] {
  return [...declarationsOf(program).keys()];
}

/** Whether a value is only an option's default, so that a user may well run with another. */
export function isOptionDefault(node: Node): boolean {
  const call = callTaking(node);
  return !!call && calleeName(call) === 'add_argument' && argument(call, 'default') === node;
}

function declarationsOf(program: Program): Map<string, Node[]> {
  return memoize(declarations, program, () => {
    const index = new Map<string, Node[]>();
    if (program.calls.some(rewritesOptions)) {
      return index;
    }
    for (const call of program.calls.filter(each => calleeName(each) === 'add_argument')) {
      const flags = argumentsOf(call)
        .map(literalOf)
        .filter(flag => typeof flag === 'string');
      const flag =
        flags.find(each => each.startsWith('--')) ?? flags.find(each => each.startsWith('-'));
      const name =
        literalOf(argument(call, 'dest')) ?? flag?.replace(/^-+/, '').replaceAll('-', '_');
      if (typeof name === 'string') {
        addTo(index, name, call);
      }
    }
    return index;
  });
}

/** Options are often overwritten by name, from a file of settings. */
function rewritesOptions(call: Node): boolean {
  const receiver = receiverOf(call);
  switch (calleeName(call)) {
    case 'set_defaults':
      return true;
    case 'setattr':
      return valuesOf(call)[0]?.text !== 'self';
    case 'update':
      return (
        !!receiver &&
        (receiver.child('attribute')?.text === '__dict__' || calleeName(receiver) === 'vars')
      );
    default:
      return false;
  }
}
