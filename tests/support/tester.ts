/** The one tester that every pitfall and every fix is held to. */

import { check } from '../../src/core/check';
import type { Environment } from '../../src/core/environment/environment';
import { diagnose } from '../../src/core/diagnose';
import type { Cell } from '../../src/core/cell';
import { OutputReader, type Output } from '../../src/core/failure/outputs';
import type { Finding, Fix, Verdict } from '../../src/core/finding';
import { anchorsOf } from '../../src/core/pitfall';
import { mayHavePitfalls } from '../../src/core/relevance';
import { Program } from '../../src/core/python/program';
import { catalog } from '../../src/pitfalls';
import { cellsOf, parser } from './python';

export interface Scene {
  /** Cells parted by `---`. Without any, the output is a log. */
  notebook?: string;
  /** Without it, the notebook is checked before it has run. */
  output?: string;
  /** The cell that printed it; by default the last. */
  failed?: number;
  packages?: Record<string, string | null>;
  /** The rest of the environment. */
  machine?: Environment;
  /** The ids of the checks that are turned on. */
  enable?: string[];
}

export function verdictFor(
  cells: Cell[],
  failed: number,
  outputs: Output[],
  environment: Environment
): Verdict {
  const failure = new OutputReader(anchorsOf(catalog)).read(outputs, 'finished');
  const given = {
    failure,
    program: new Program(cells, parser),
    environment,
    failedCell: cells[failed - 1]
  };
  return diagnose(given, catalog, rethrow);
}

export function checkFor(cells: Cell[], environment: Environment, enable: string[] = []): Verdict {
  const subject = { program: new Program(cells, parser), environment };
  const findings = check(subject, { ignore: [], enable }, catalog, rethrow);
  // The product parses only what passes this test.
  return { findings: mayHavePitfalls(cells) ? findings : [] };
}

export function rethrow(_: string, error: unknown): never {
  throw error;
}

export function verdictOf(
  scene: Scene,
  cells = scene.notebook ? cellsOf(scene.notebook) : []
): Verdict {
  const environment = { ...scene.machine, packages: scene.packages };
  if (scene.output === undefined) {
    return checkFor(cells, environment, scene.enable);
  }
  return verdictFor(
    cells,
    scene.failed ?? cells.length,
    [{ kind: 'stream', name: 'stderr', text: scene.output }],
    environment
  );
}

export function tagsOf(scene: Scene): string[] {
  return verdictOf(scene).findings.map(finding => finding.pitfall);
}

export function findingOf(scene: Scene): Finding {
  const { findings } = verdictOf(scene);
  expect(findings).toHaveLength(1);
  return findings[0]!;
}

export function fixNames(scene: Scene): string[] {
  return findingOf(scene).fixes.map(fix => fix.id.split('/')[1]!);
}

export function fixOf(scene: Scene, name: string): Fix {
  expect(fixNames(scene)).toContain(name);
  return findingOf(scene).fixes.find(fix => fix.id.endsWith(`/${name}`))!;
}

/**
 * Applies a fix, and checks what holds for all: the result parses, keeps every comment, and is
 * offered no second fix for the same output.
 */
export function applySoundly(
  fix: Fix,
  cells: Cell[],
  diagnoseAgain: (cells: Cell[]) => Verdict
): Cell[] {
  const fixed = cells.map(cell => ({
    ...cell,
    ranSource: cell.source,
    source: fix.changes.find(change => change.cellId === cell.id)?.after ?? cell.source
  }));
  const parse = (side: 'before' | 'after') =>
    fix.changes.map(change => parser.parse({ id: change.cellId, source: change[side] }));
  const comments = (side: 'before' | 'after') =>
    parse(side).flatMap(parsed => parsed.comments.map(comment => comment.text.trim()));
  expect(parse('after').filter(parsed => parsed.hasError)).toEqual([]);
  expect(comments('after')).toEqual(expect.arrayContaining(comments('before')));
  const left = diagnoseAgain(fixed).findings.filter(finding => !finding.isMended);
  expect(left.map(finding => finding.pitfall)).toEqual([]);
  return fixed;
}

/** The notebook after a fix, as a text like the scene's. */
export function fixed(scene: Scene, name: string): string {
  const cells = applySoundly(fixOf(scene, name), cellsOf(scene.notebook!), each =>
    verdictOf(scene, each)
  );
  return cells.map(cell => cell.source).join('\n---\n');
}

/** A traceback as Python prints it, through `path:line:function` frames. */
export function traceback(frames: string[], exception: string): string {
  const lines = frames.map(frame => {
    const [file, line, name] = frame.split(':');
    return `  File "${file!.replace(/^lib\//, '/env/site-packages/')}", line ${line}, in ${name}`;
  });
  return ['Traceback (most recent call last):', ...lines, exception].join('\n');
}

/** The same, as the driver prints it when it was raised on a Ray worker. */
export function onRay(frames: string[], exception: string): string {
  const header = `ray.exceptions.RayTaskError(${exception.split(':')[0]}): ray::f() (pid=71, ip=127.0.0.1)`;
  const remote = traceback(frames, exception).replace(/^.*/, header);
  return traceback(['job.py:9:<module>', 'lib/ray/_private/worker.py:20:get'], remote);
}

/** A traceback as IPython prints it, for one line of one cell and the frames below it. */
export function inCell(
  cell: number,
  line: number,
  code: string,
  exception: string,
  below: string[] = []
): string {
  const frames = below.map(frame =>
    frame.replace(/^lib\/(.*):(\d+):(.*)/, 'File /env/site-packages/$1:$2, in $3()')
  );
  return [
    `${exception.split(':')[0]}      Traceback (most recent call last)`,
    `Cell In[${cell}], line ${line}`,
    `----> ${line} ${code}`,
    '',
    ...frames,
    exception
  ].join('\n');
}
