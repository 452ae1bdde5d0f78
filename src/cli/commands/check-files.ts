/** Checks the selected files as one project, and gathers each finding once. */

import { ProjectCheck } from '../../analysis/project';
import { Refusal } from '../../analysis/refusal';
import type { FixDetail } from '../../core/rules/fixes';
import type { Placed } from '../formats/ci';
import type { Coverage } from '../formats/summary';
import { analysisHost, complain, type Host, refusalOf, unparsedMessage } from '../host';
import { LocalFiles } from '../io/local-files';
import type { Projects } from '../io/projects';
import type { Selection } from '../io/selection';
import { readSource, type Source } from '../io/source';

export interface Checked {
  /** In the order of the files in which they lie. */
  hits: Placed[];
  coverage: Coverage;
  problems: string[];
}

export async function checkFiles(
  selection: Selection,
  projects: Projects,
  host: Host,
  detail: FixDetail
): Promise<Checked> {
  const files = new LocalFiles();
  const project = new ProjectCheck(analysisHost(host, files), detail);
  const found = new Map<string, { path: string; cell: number; hit: Placed }>();
  const [problems, warned] = [new Set<string>(), new Set<string>()];
  const [checked, broken]: [string[], Set<string>] = [[], new Set()];

  const refuse = ({ message }: Refusal): void => {
    if (!problems.has(message)) {
      problems.add(message);
      complain(host, message);
    }
  };
  const check = async (source: Source): Promise<void> => {
    const context = await projects.of(source.file).context();
    const { findings, unparsed } = await project.check(source, context);
    checked.push(source.path);
    for (const place of unparsed) {
      const path = place.file ?? source.path;
      if (selection.allows(path) && !warned.has(place.cellId + path)) {
        warned.add(place.cellId + path);
        broken.add(path);
        complain(host, unparsedMessage(place, source));
      }
    }
    const { fileLineOf } = source;
    for (const finding of findings) {
      const { file, cellId, line, column } = finding.location;
      const path = file ?? source.path;
      const key = JSON.stringify([path, cellId, line, column, finding.pitfall]);
      // A file's own finding is preferred, since its fixes may be automatic.
      if (file === undefined || (selection.allows(path) && !found.has(key))) {
        const fileLine = (): number => (file === undefined ? fileLineOf(finding.location) : line);
        const cell = file === undefined ? finding.location.cell : 1;
        found.set(key, { path, cell, hit: { ...finding, fileLine } });
      }
    }
  };

  // Nothing imports a notebook, so each is checked at once, and only the scripts are held.
  const scripts: Source[] = [];
  for (const file of selection.entries) {
    if (file instanceof Refusal) {
      refuse(file);
      continue;
    }
    try {
      const source = readSource(file);
      if (source.isScript) {
        scripts.push(source);
        files.add(source);
      } else {
        await check(source);
      }
    } catch (error) {
      refuse(refusalOf(file, error));
    }
  }
  for (const script of await project.importersFirst(scripts)) {
    await check(script).catch((error: unknown) => refuse(refusalOf(script.file, error)));
  }

  const sorted = [...found.values()].sort(
    (a, b) =>
      selection.rankOf(a.path) - selection.rankOf(b.path) ||
      Number(a.path > b.path) - Number(a.path < b.path) ||
      a.cell - b.cell ||
      a.hit.location.line - b.hit.location.line
  );
  const coverage = {
    checked: checked.length,
    judged: checked.filter(path => project.hasJudged(path)).length,
    unparsed: broken.size,
    unread: project.unreadModules
  };
  return { hits: sorted.map(({ hit }) => hit), coverage, problems: [...problems] };
}
