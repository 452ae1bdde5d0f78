import { isDefined } from '../collections';
import type { Edit } from '../edits/edit';
import { insertBefore, provideModule } from '../edits/statements';
import { callsOf, refersTo } from '../python/imports';
import { literalOf } from '../python/literals';
import { assignedValue } from '../python/names';
import type { Program } from '../python/program';
import { type Node, valuesOf } from '../python/syntax';
import { storesTo } from '../python/values';

/** Where code sets and reads environment variables. */

/** The values that `os.environ[name] = …`, `setdefault` and `putenv` give a variable. */
export function settingsOf(program: Program, name: string): Node[] {
  const stored = storesTo(program, name).map(assignedValue);
  const passed = callsOf(program, /^os\.(?:environ\.setdefault|putenv)$/)
    .map(valuesOf)
    .map(([key, value]) => (literalOf(key) === name ? value : undefined));
  return program.inOrder([...stored, ...passed].filter(isDefined));
}

/** The reads of `os.environ[name]`, which fail where it is not set. */
export function lookUpsOf(program: Program, name: string): Node[] {
  return program
    .find('subscript')
    .filter(node => node.field !== 'left' && literalOf(node.child('subscript')) === name)
    .filter(node => refersTo(program, node.child('value'), /^os\.environ$/));
}

/** Sets a variable just above a node. `remark` is a comment for the end of the line. */
export function setVariable(
  program: Program,
  name: string,
  value: string,
  before: Node,
  remark?: string
): Edit[] {
  const os = provideModule(program, 'os', 'os', before);
  const line = `${os.name}.environ["${name}"] = "${value}"`;
  return [...os.edits, insertBefore(before, [remark ? `${line}  # ${remark}` : line])];
}
