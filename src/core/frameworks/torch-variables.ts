/** The places where code sets the environment variables by which PyTorch's ranks meet. */

import { isDefined } from '../collections';
import { callsOf } from '../python/imports';
import { literalOf } from '../python/literals';
import { assignedValue } from '../python/names';
import type { Program } from '../python/program';
import { type Node, valuesOf } from '../python/syntax';
import { storesTo } from '../python/values';

/** The values that `os.environ[name] = …`, `setdefault` and `putenv` give a variable. */
export function settingsOf(program: Program, name: string): Node[] {
  const stored = storesTo(program, name).map(assignedValue);
  const passed = callsOf(program, /^os\.(?:environ\.setdefault|putenv)$/)
    .map(valuesOf)
    .map(([key, value]) => (literalOf(key) === name ? value : undefined));
  return program.inOrder([...stored, ...passed].filter(isDefined));
}
