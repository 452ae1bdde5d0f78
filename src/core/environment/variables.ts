import { assignedValue } from '../python/names';
import type { Program } from '../python/program';
import type { Node } from '../python/syntax';
import { constantOf, storesTo } from '../python/values';
import type { Environment } from './environment';

/**
 * An environment variable as the notebook's code will see it: its own last setting, by
 * `os.environ` or `%env`, or else the kernel's. A value that is computed is undefined.
 */
export function variableOf(
  program: Program,
  environment: Environment,
  name: string
): { value?: string; at?: Node } | undefined {
  const at = storesTo(program, name).at(-1);
  if (at) {
    const value = constantOf(program, assignedValue(at));
    return { value: typeof value === 'string' ? value : undefined, at };
  }
  const value = magicVariables(program).get(name) ?? environment.variables?.[name];
  return typeof value === 'string' ? { value } : undefined;
}

function magicVariables(program: Program): Map<string, string> {
  const settings = program.parsedCells.flatMap(({ root }) => [
    ...root.text.matchAll(/^%env +(\w+)[= ](.*)$/gm)
  ]);
  return new Map(settings.map(([, name = '', value = '']) => [name, value.trim()]));
}
