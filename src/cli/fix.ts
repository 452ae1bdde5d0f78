import { existsSync, realpathSync } from 'node:fs';
import { changesBetween } from '../core/edits/apply';
import type { Finding, Fix } from '../core/finding';
import { fixId } from '../core/pitfall';
import { Analyser, type Seen } from './analysis';
import { readExactly, write } from './files';
import { type Host, type Options, printJson, Refusal } from './host';
import { readEnvironment } from './input';
import { fixJson } from './json';
import { parseNotebook, type StoredCell, withChanges } from './notebook';
import { painter } from './terminal';
import { diffText, fixSummary } from './text';

export interface FixOptions extends Options {
  fix?: string[];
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
  const analyser = new Analyser(host, await readEnvironment(options.environment, host));
  const { text, encode } = await readExactly(file);
  if (
    options.output !== undefined &&
    existsSync(options.output) &&
    realpathSync(options.output) !== realpathSync(file)
  ) {
    throw new Refusal(`${options.output} exists; --output writes only a new file`);
  }
  const original = parseNotebook(text, file);
  const { cells, applied, left } = await applyFixes(original, analyser, options.fix);

  const isSettled = (id: string): boolean =>
    applied.some(each => each.id === id) ||
    (left.some(each => each.isMended && id.startsWith(`${each.pitfall}/`)) &&
      !applied.some(each => isSibling(each.id, id)));
  const missed = options.fix?.find(id => !isSettled(id));
  if (missed !== undefined) {
    throw new Refusal(`${missed} does not apply to ${file}; \`pitstop explain\` shows what does`);
  }

  const changes = changesBetween(original, cells);
  const target = options.output ?? (options.diff || changes.length === 0 ? undefined : file);
  if (target !== undefined) {
    await write(target, encode(withChanges(text, changes)));
  }

  if (options.format === 'json') {
    const diff = diffText(file, changes, painter(false));
    printJson(host, { file, written: target ?? null, applied: applied.map(fixJson), diff });
  } else if (options.diff) {
    host.print(diffText(file, changes, painter(host.hasColours)));
    host.warn(fixSummary(file, applied, left, target));
  } else {
    host.print(fixSummary(file, applied, left, target));
  }
}

function isSibling(a: string, b: string): boolean {
  return a.split('/')[0] === b.split('/')[0];
}

/** Each fix is worked out on the text that the one before it left. */
async function applyFixes(
  original: readonly StoredCell[],
  analyser: Analyser,
  named: readonly string[] | undefined
): Promise<{ cells: StoredCell[]; applied: Fix[]; left: Seen<Finding>[] }> {
  let cells = original.map(cell => ({ ...cell, ranSource: cell.source }));
  const applied: Fix[] = [];
  const done = new Set<string>();
  const keyOf = (finding: Seen<Finding>): string =>
    `${finding.pitfall} ${finding.failedCell ?? `${finding.location?.cell} ${finding.location?.code}`}`;
  const choose = (finding: Finding): Fix | undefined =>
    finding.fixes.find(each => (named ? named.includes(each.id) : each.automatic));
  for (;;) {
    const seen = (await analyser.notebook(cells)).findings;
    const hits = (await analyser.source(cells)).filter(
      hit => !seen.some(each => each.pitfall === hit.pitfall && !each.isMended)
    );
    const left = [...seen, ...hits].filter(each => !done.has(keyOf(each)));
    const finding = left.find(choose);
    const chosen = finding && choose(finding);
    if (!chosen) {
      return { cells, applied, left };
    }
    done.add(keyOf(finding));
    applied.push(chosen);
    cells = cells.map(cell => ({
      ...cell,
      source: chosen.changes.find(each => each.cellId === cell.id)?.after ?? cell.source
    }));
  }
}
