/** The text forms of findings, fixes and diffs. */

import { hunksOf } from '../core/edits/diff';
import type { CellChange } from '../core/edits/edit';
import { type Finding, type Fix, isProven, type Sighting } from '../core/finding';
import { elide, listOf } from '../core/text';
import type { Analysis, Seen } from './analysis';
import { type Paint, paragraph, printable } from './terminal';

const COLOURS = { error: 'red', warning: 'yellow', notice: 'cyan' } as const;

export function analysisText(
  file: string,
  { findings, unwrapped }: Analysis,
  paint: Paint
): string {
  const name = file === '-' ? '<stdin>' : printable(file);
  const blocks = [
    ...findings.map(finding => findingText(name, finding, paint)),
    ...unwrapped.map(sighting =>
      [
        `${paint('bold', sighting.wrappers[0] ? `inside ${sighting.wrappers[0]}` : 'first fault')}: ${printable(sighting.evidence)}`,
        ...placeText(name, sighting, paint),
        ...cascadeText(sighting)
      ].join('\n')
    )
  ];
  const summary = findings.length === 0 ? `${name}: no known pitfall\n` : '';
  return blocks.map(block => `${block}\n\n`).join('') + summary;
}

function findingText(file: string, finding: Seen<Finding>, paint: Paint): string {
  const { severity, pitfall, title, cause, notes, evidence, wrappers, fixes, steps } = finding;
  const [said = ''] = evidence.split('\n');
  const inside = wrappers[0] ? ` (inside ${wrappers[0]})` : '';
  const advice = finding.isMended
    ? [
        paragraph(
          '    = note: ',
          `The source holds a remedy already. Run the notebook again. If it still fails: ${steps.join(' ')}`
        )
      ]
    : fixes.length > 0
      ? fixes.map(fixText)
      : [paragraph('    = help: ', steps.join(' '))];
  return [
    `${paint(['bold', COLOURS[severity]], `${severity}[${pitfall}]`)}${paint('bold', `: ${title}`)}`,
    ...placeText(file, finding, paint),
    ...(said ? [paragraph('    = seen: ', elide(said, 200) + inside)] : []),
    ...cascadeText(finding),
    paragraph('    = cause: ', [cause, ...notes].join(' ')),
    ...advice,
    `    = more: pitstop show ${pitfall}`
  ].join('\n');
}

function cascadeText({ cascade }: Sighting): string[] {
  return cascade.map(line => paragraph('    = then: ', line));
}

/** Where it is: the notebook's line, or else the log's line and the user's frame. */
function placeText(file: string, sighting: Seen<Sighting>, paint: Paint): string[] {
  const { location, frame, failedCell, outputLine } = sighting;
  const arrow = paint('blue', '   --> ');
  const bar = (number: number | string = ''): string =>
    paint('blue', `${String(number).padStart(3)} | `);
  if (location) {
    const { cell, line, column, length, code } = location;
    const failed = failedCell === cell ? '' : ` (cell ${failedCell} failed)`;
    const marker =
      code.slice(0, column - 1).replace(/[^\t]/g, ' ') +
      paint('red', '^'.repeat(Math.max(length, 1)));
    const excerpt =
      code.length > 300
        ? [bar(line) + printable(elide(code, 300))]
        : [bar(line) + printable(code), bar() + marker];
    return [`${arrow}${file}: cell ${cell}, line ${line}${failed}`, ...excerpt];
  }
  const output =
    arrow +
    (failedCell === null ? `${file}:${outputLine}` : `${file}: output of cell ${failedCell}`);
  if (!frame?.line) {
    return [output];
  }
  const code = frame.code ? [bar(frame.line) + printable(elide(frame.code, 300))] : [];
  return [output, `${arrow}${printable(frame.file)}:${frame.line}`, ...code];
}

function fixText(fix: Fix): string {
  const marks = [
    fix.effect.replace('-', ' '),
    ...(fix.automatic ? ['automatic'] : []),
    ...(fix.restart ? ['needs a restart'] : []),
    ...(isProven(fix) ? [] : [`not proven ${fix.untried ?? ''}`.trim()])
  ];
  return `    = fix: ${fix.id} (${marks.join(', ')})\n${paragraph(' '.repeat(11), `${fix.title}. ${fix.cost}`)}`;
}

export function diffText(file: string, changes: readonly CellChange[], paint: Paint): string {
  const lines = changes.flatMap(change => [
    ...['---', '+++'].map(sign => paint('bold', `${sign} ${printable(file)}: cell ${change.cell}`)),
    ...hunksOf(change, 3).flatMap(hunk => [
      paint('cyan', `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`),
      ...hunk.lines
        .map(printable)
        .map(line =>
          line.startsWith(' ') ? line : paint(line.startsWith('+') ? 'green' : 'red', line)
        )
    ])
  ]);
  return lines.map(line => `${line}\n`).join('');
}

/** What `fix` did, and what it left to the user. */
export function fixSummary(
  file: string,
  applied: readonly Fix[],
  left: readonly Finding[],
  written?: string
): string {
  const cells = (numbers: number[]): string =>
    `${numbers.length > 1 ? 'cells' : 'cell'} ${listOf(numbers)}`;
  const lines = [
    ...applied.flatMap(fix => [
      `${written ? 'applied' : 'would apply'} to ${cells(fix.changes.map(change => change.cell))}:`,
      fixText(fix),
      `    = next: ${fix.restart ? 'restart the kernel and run' : 'run'} ${cells(fix.rerun.map(({ cell }) => cell))}`
    ]),
    ...left.flatMap(({ pitfall, isMended, fixes, steps }) => {
      if (isMended) {
        return [`${pitfall} is fixed already; run the notebook again`];
      }
      return fixes.length > 0
        ? [`${pitfall} is left; choose one of these with --fix:`, ...fixes.map(fixText)]
        : [`${pitfall} has no safe rewrite here:`, paragraph('    = help: ', steps.join(' '))];
    }),
    ...(applied.length + left.length === 0 ? [`${printable(file)}: nothing to fix`] : []),
    ...(written ? [`wrote ${printable(written)}`] : [])
  ];
  return lines.map(line => `${line}\n`).join('');
}
