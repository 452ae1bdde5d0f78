import { existsSync, realpathSync } from 'node:fs';
import type { Policy } from '../core/check';
import { changesBetween } from '../core/edits/apply';
import { fixId } from '../core/pitfall';
import { Analyser, type Log } from './analysis';
import { alreadyThere, readBytes, write } from './files';
import { type Host, type Options, printJson, Refusal } from './host';
import { fixJson } from './json';
import { readOutput } from './output';
import { repair } from './repair';
import { Projects } from './settings';
import { readSource } from './source';
import { painter } from './terminal';
import { diffText, fixSummary } from './text';

export interface FixOptions extends Options, Partial<Policy> {
  fix?: string[];
  log?: string[];
  diff?: boolean;
  output?: string;
}

/** `pitstop fix`. It applies all that was asked for, or nothing. */
export async function fix(file: string, options: FixOptions, host: Host): Promise<void> {
  const known = host.catalog.pitfalls.flatMap(pitfall =>
    pitfall.remedies.map(each => fixId(pitfall, each))
  );
  const unknown = options.fix?.find(id => !known.includes(id));
  if (unknown !== undefined) {
    throw new Refusal(`there is no fix ${unknown}; \`pitstop list\` names them`);
  }
  const project = (await Projects.open(options, host)).of(file);
  const analyser = new Analyser(host, await project.environment());
  const source = readSource(file);
  if (
    options.output !== undefined &&
    existsSync(options.output) &&
    realpathSync(options.output) !== realpathSync(file)
  ) {
    throw alreadyThere(options.output);
  }
  const logs = await readLogs(options.log ?? [], host);
  const order = { named: options.fix, logs, policy: project.policy };
  const { cells, applied, left } = await repair(source, order, analyser);

  const isSettled = (id: string): boolean =>
    applied.some(each => each.id === id) ||
    (left.some(each => each.isMended && id.startsWith(`${each.pitfall}/`)) &&
      !applied.some(each => isSibling(each.id, id)));
  const missed = options.fix?.find(id => !isSettled(id));
  if (missed !== undefined) {
    const hint = source.isScript
      ? 'one that `pitstop explain` offers needs --log'
      : '`pitstop explain` and `pitstop check` show what does';
    throw new Refusal(`${missed} does not apply to ${file}; ${hint}`);
  }

  const changes = changesBetween(source.cells, cells);
  const target = options.output ?? (options.diff || changes.length === 0 ? undefined : file);
  if (target === file && !readBytes(file).equals(source.bytes)) {
    throw new Refusal(`${file} has changed since it was read; nothing is written`);
  }
  if (target !== undefined) {
    await write(target, source.edited(changes));
  }

  if (options.format === 'json') {
    printJson(host, {
      file,
      written: target ?? null,
      applied: applied.map(each => fixJson(each, source.isScript)),
      diff: diffText(source, changes, painter(false))
    });
  } else if (options.diff) {
    host.print(diffText(source, changes, painter(host.hasColours)));
    host.warn(fixSummary(source, applied, left, target));
  } else {
    host.print(fixSummary(source, applied, left, target));
  }
}

async function readLogs(files: readonly string[], host: Host): Promise<Log[]> {
  const logs = [];
  for (const file of files) {
    const output = await readOutput(file, host);
    if ('cells' in output) {
      throw new Refusal(`${file} is a notebook; --log takes a log`);
    }
    logs.push(output);
  }
  return logs;
}

function isSibling(a: string, b: string): boolean {
  return a.split('/')[0] === b.split('/')[0];
}
