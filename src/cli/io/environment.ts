import { Refusal } from '../../analysis/refusal';
import { type Environment, parseEnvironment } from '../../core/environment/environment';
import { libraries } from '../../frameworks';
import { type Host } from '../host';
import { parseJson } from './json-text';

/** What an environment file says. Without one, everything is unknown. */
export async function readEnvironment(file: string | undefined, host: Host): Promise<Environment> {
  if (file === undefined) {
    return {};
  }
  const { readText } = await import('./input');
  let text = '';
  for await (const chunk of readText(file, host)) {
    text += chunk;
  }
  try {
    return parseEnvironment(parseJson(text), libraries);
  } catch (error) {
    throw new Refusal(`${file} is not an environment file: ${(error as Error).message}`);
  }
}
