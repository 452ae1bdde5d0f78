import type { Policy } from '../../core/rules/check';
import { annotationOf } from '../formats/github';
import { findingJson } from '../formats/json';
import { sarifOf } from '../formats/sarif';
import { checkSummary } from '../formats/summary';
import { painter } from '../formats/terminal';
import { findingText } from '../formats/text';
import { type Host, printJson, Status, statusOf } from '../host';
import { Projects } from '../io/projects';
import { Selection } from '../io/selection';
import { checkFiles } from './check-files';

export const CHECK_FORMATS = ['text', 'json', 'sarif', 'github'] as const;

export interface CheckOptions extends Partial<Policy> {
  format: (typeof CHECK_FORMATS)[number];
  environment?: string;
  forceExclude?: boolean;
}

/** `pitstop check`. One bad file does not stop the others. `annotate` prints commands for CI. */
export async function check(
  paths: readonly string[],
  options: CheckOptions,
  host: Host,
  annotate: (line: string) => void
): Promise<number> {
  const projects = await Projects.open(options, host);
  const selection = new Selection(paths, projects, options.forceExclude);
  // Only JSON names the cells to run after a fix.
  const detail = options.format === 'json' ? 'complete' : 'tried';
  const { hits, coverage, problems } = await checkFiles(selection, projects, host, detail);
  const { checked, judged, unparsed, unread } = coverage;
  if (options.format === 'json') {
    printJson(host, {
      findings: hits.map(findingJson),
      checked,
      judged,
      unparsed,
      unreadModules: unread,
      problems
    });
  } else if (options.format === 'sarif') {
    printJson(host, sarifOf(hits, problems, host));
  } else {
    for (const hit of hits) {
      if (options.format === 'github') {
        annotate(annotationOf(hit));
      } else {
        host.print(`${findingText(hit, painter(host.hasColours))}\n\n`);
      }
    }
    if (checked > 0 || problems.length === 0) {
      host.print(checkSummary(hits.length, coverage));
    }
  }
  return problems.length > 0 ? Status.refused : statusOf(hits);
}
