/** The text forms of a ranking and of a conversion. */

import type { Conversion } from '../../planner/convert/convert';
import { formatBytes } from '../../planner/hardware/figures';
import { describeTotal } from '../../planner/memory/memory';
import {
  describeShare,
  type Figures,
  type Option,
  type Ranking,
  type Remark
} from '../../planner/plan';
import type { Verification } from '../../planner/rehearsal/result';
import { shownStatus } from '../../planner/status';
import { lineText, type Named } from './places';
import { fileName, type Paint, paragraph } from './terminal';

const COLOURS = {
  recommended: 'green',
  possible: 'cyan',
  blocked: 'red',
  'does not fit': 'red'
} as const;

export function rankingText(ranking: Ranking, figures: Figures, code: Named, paint: Paint): string {
  const placed = ({ text, location }: Remark): string =>
    location ? `${text} (${lineText(location, code)})` : text;
  const painted = (status: keyof typeof COLOURS): string => paint(COLOURS[status], status);
  const change = ([before, after]: [number?, number?]): string | undefined =>
    before === undefined ? undefined : `${before} -> ${Number(after?.toPrecision(6))}`;
  const rows = ranking.observations.map((each): [string, string | false | undefined] => [
    each.label,
    placed(each)
  ]);
  if (figures.replicas > 1 && !ranking.isDistributed) {
    rows.push(
      [
        'All-reduce',
        figures.allReduceBytes !== undefined &&
          `${formatBytes(figures.allReduceBytes)} a step from each of ${figures.replicas} replicas`
      ],
      [
        'Replica batch',
        ranking.batch !== undefined && `${ranking.batch} -> ${describeShare(figures)}`
      ],
      ['Global batch', change(figures.globalBatch)],
      ['Learning rate', change(figures.rate)]
    );
  }
  const own = ranking.options.filter(({ isForeign }) => !isForeign);
  const foreign = ranking.options.filter(({ isForeign }) => isForeign);
  const sections = [
    [paint('bold', paragraph('', ranking.verdict))],
    rows.flatMap(([label, text]) => (text ? [paragraph(`  ${label.padEnd(15)}`, text)] : [])),
    ...own.map(option => [
      `${paint('bold', option.strategy)}: ${painted(shownStatus(option, ranking))}`,
      ...option.reasons.map(reason => paragraph('  - ', placed(reason))),
      ...option.fixes.map(({ id, title }) => paragraph('  = way out: ', `--fix ${id} (${title})`)),
      ...memoryLines(option, ranking.hardware.memoryBytes)
    ]),
    [
      ...ranking.memoryNotes,
      ...(ranking.canMeasure && ranking.memoryNotes.length === 0
        ? ['Activations are not counted yet: --measure traces them, without a GPU.']
        : []),
      ...(foreign.length > 0
        ? [`For other frameworks: ${foreign.map(({ strategy }) => strategy).join(', ')}.`]
        : [])
    ].map(note => paragraph('', note))
  ].filter(lines => lines.length > 0);
  return `${sections.map(lines => lines.join('\n')).join('\n\n')}\n`;
}

const METHODS = { bound: 'a bound', estimate: 'an estimate', trace: 'traced' };
const PARTS = ['weights', 'gradients', 'optimizer', 'activations', 'runtime'] as const;

function memoryLines({ memory, largestBatch, ways }: Option, card?: number): string[] {
  if (!memory) {
    return [];
  }
  const parts = PARTS.filter(part => memory[part] > 0).map(
    part => `${part} ${formatBytes(memory[part])}`
  );
  const batch = largestBatch ? ` The largest batch that fits is about ${largestBatch}.` : '';
  return [
    paragraph(
      '  = memory: ',
      `${describeTotal(memory)}${card ? ` of ${formatBytes(card)}` : ''} on each GPU (${METHODS[memory.method]}): ${parts.join(', ')}.${batch}`
    ),
    ...ways.map(({ id, title, memory: after, fits, effect, canApply }) => {
      const flag = id === 'sharding' ? '--strategy fsdp' : `--way-out ${id}`;
      return paragraph(
        '  = way out: ',
        `${title}: ${describeTotal(after)} (${METHODS[after.method]}), ${fits ? (after.method === 'bound' ? 'may fit' : 'fits') : 'does not fit'}, ${effect.replace('-', ' ')}${canApply ? `; ${flag}` : ''}`
      );
    })
  ];
}

export function conversionText(
  file: string,
  title: string,
  { effect, notes, restart }: Conversion,
  verification?: Verification & { notes: string[] }
): string {
  const lines = [
    `wrote ${fileName(file)}: ${title}, ${effect.replace('-', ' ')}${restart ? '; run it in a new kernel' : ''}`,
    ...notes.map(note => paragraph('  - ', note)),
    ...(verification
      ? [verdictOn(verification), ...verification.notes.map(note => paragraph('  - ', note))]
      : [])
  ];
  return `${lines.join('\n')}\n`;
}

function verdictOn({ matches, difference }: Verification): string {
  const apart = difference === null ? '' : `: the weights differ by up to ${difference}`;
  return `after a few steps, two CPU replicas ${matches ? 'match' : 'do not match'} one device${apart}`;
}
