import { type Environment, parseEnvironment } from '../core/environment/environment';
import { type Host, Refusal } from './host';
import { readText } from './input';

/** What an environment file says. Without one, everything is unknown. */
export async function readEnvironment(file: string | undefined, host: Host): Promise<Environment> {
  if (file === undefined) {
    return {};
  }
  let text = '';
  for await (const chunk of readText(file, host)) {
    text += chunk;
  }
  try {
    return parseEnvironment(JSON.parse(text));
  } catch (error) {
    throw new Refusal(`${file} is not an environment file: ${(error as Error).message}`);
  }
}
