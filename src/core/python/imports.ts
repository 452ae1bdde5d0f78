/** What names stand for, through import aliases and across cells. */

import { unique } from '../collections';
import { scopeOf } from './names';
import type { Program } from './program';
import { calleeName, type Node, receiverOf } from './syntax';

/** Notebooks that are shared in part often lack the cell that imports these. */
const CUSTOMARY: Record<string, string> = { tf: 'tensorflow', hvd: 'horovod' };

/** The dotted names that an expression can stand for, such as `tensorflow.keras.layers.LSTM`. */
export function importedNames(program: Program, node: Node, depth = 0): string[] {
  if (depth > 20) {
    return [];
  }
  const object = node.child('object');
  if (object) {
    const attribute = node.child('attribute')?.text;
    return importedNames(program, object, depth + 1).map(name => `${name}.${attribute}`);
  }
  if (!node.is('identifier')) {
    return [];
  }
  const bindings = program.bindingsOf(node);
  if (bindings.length === 0) {
    const stars = program.starImports.filter(module => program.inSameModule(module, node));
    const own = Object.hasOwn(CUSTOMARY, node.text) ? CUSTOMARY[node.text] : node.text;
    return [own ?? node.text, ...stars.map(module => `${module.text}.${node.text}`)];
  }
  return unique(
    bindings.flatMap(({ imported, kind, value }) => {
      if (imported) {
        return [imported];
      }
      return kind === 'assignment' && value ? importedNames(program, value, depth + 1) : [];
    })
  );
}

/** One spelling for an API that has several: every Keras is `keras`, and `compat.v1` is dropped. */
export function canonicalName(name: string): string {
  return name
    .replace(/^tensorflow\.compat\.v[12]\b/, 'tensorflow')
    .replace(/^(?:tensorflow(?:\.python)?\.keras|tf_keras)\b/, 'keras');
}

/** Whether an expression stands for an API whose canonical name matches. */
export function refersTo(program: Program, node: Node | undefined, api: RegExp): boolean {
  return (
    node !== undefined && importedNames(program, node).some(name => api.test(canonicalName(name)))
  );
}

/** Whether a node is a call of such an API. */
export function isCallOf(program: Program, node: Node, api: RegExp): boolean {
  return node.is('call') && refersTo(program, node.child('function'), api);
}

/** All calls of such an API, in the notebook's order. */
export function callsOf(program: Program, api: RegExp): Node[] {
  return program.calls.filter(call => isCallOf(program, call, api));
}

/** The canonical names of what a call calls. */
export function apisOf(program: Program, call: Node): string[] {
  return importedNames(program, call.child('function') ?? call).map(canonicalName);
}

/** The calls of any method with such a name. */
export function methodCalls(program: Program, name: RegExp): Node[] {
  return program.calls.filter(call => receiverOf(call) && name.test(calleeName(call)));
}

/** Whether the code imports anything from such a module. */
export function usesModule(program: Program, module: RegExp): boolean {
  return (
    program.imports.some(({ imported = '' }) => module.test(imported)) ||
    program.starImports.some(({ text }) => module.test(text))
  );
}

/** The name under which a module is sure to be imported at a node, if there is one. */
export function aliasAt(program: Program, module: string, at: Node): string | undefined {
  return program.imports
    .filter(({ imported }) => imported === module)
    .map(({ name }) => name)
    .reverse()
    .find(name => {
      const bindings = program.bindingsOf(at, name);
      return (
        bindings.length > 0 &&
        bindings.every(({ imported }) => imported === module) &&
        bindings.some(({ node, scope }) => scope !== scopeOf(at) || program.precedes(node, at))
      );
    });
}
