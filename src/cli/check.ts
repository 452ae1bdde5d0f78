import { Analyser } from './analysis';
import { readExactly } from './files';
import { type Host, type Options, printJson, Status } from './host';
import { readEnvironment } from './input';
import { findingJson } from './json';
import { parseNotebook } from './notebook';

/** `pitstop check`. */
export async function check(
  files: readonly string[],
  options: Options,
  host: Host
): Promise<number> {
  const analyser = new Analyser(host, await readEnvironment(options.environment, host));
  const findings = [];
  for (const file of files) {
    const hits = await analyser.source(parseNotebook((await readExactly(file)).text, file));
    findings.push(...hits.map(hit => findingJson(file, hit)));
  }
  printJson(host, { findings });
  return findings.length > 0 ? Status.findings : Status.clean;
}
