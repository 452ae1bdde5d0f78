// Replays the records of `scripts/prove`. When one fails, a fix no longer yields the source that
// was proven: prove it again.

import type { Cell } from '../src/core/cell';
import { toOutputs } from '../src/core/failure/outputs';
import { fixId } from '../src/core/pitfall';
import { catalog } from '../src/pitfalls';
import { cases, logOf, records } from './support/records';
import { applySoundly, tagsOf, verdictFor } from './support/tester';

describe.each([...records])('%s', (name, record) => {
  const cells: Cell[] = record.cells.map((cell: any, index: number) => ({
    id: String(index + 1),
    isPython: true,
    source: cell.source,
    executionCount: cell.execution_count
  }));
  const verdictAt = (number: number, each = cells) =>
    verdictFor(
      each,
      number,
      toOutputs(record.cells[number - 1].outputs),
      record.environment.packages
    );

  it('is a run of the case as it stands', () => {
    const notebook = cases.get(name.split('@')[0]!);
    expect(cells.map(cell => cell.source)).toEqual(
      notebook.cells.map((cell: any) => cell.source.join(''))
    );
  });

  it('gets its tag, and exactly the fixes that were proven', () => {
    const failed = cells
      .map(cell => Number(cell.id))
      .filter(number => verdictAt(number).findings.length > 0);
    expect(failed).toHaveLength(1);
    const { findings } = verdictAt(failed[0]!);
    expect(findings.map(finding => finding.pitfall)).toEqual([record.pitfall]);
    expect(findings[0]!.fixes.map(fix => fix.id)).toEqual(Object.keys(record.fixes));
    for (const fix of findings[0]!.fixes) {
      const { effect, restart, rerun, sources } = record.fixes[fix.id];
      expect({
        effect: fix.effect,
        restart: fix.restart,
        rerun: fix.rerun.map(({ cell }) => cell)
      }).toEqual({ effect, restart, rerun });
      expect(Object.fromEntries(fix.changes.map(change => [change.cell, change.after]))).toEqual(
        sources
      );
      applySoundly(fix, cells, each => verdictAt(failed[0]!, each));
    }
  });

  it('gets its tag or none from the log alone', () => {
    // Older Keras 3 reports mere shapes, which have ordinary causes too.
    const needsSource = name.startsWith('stateful-keras3@keras');
    expect(tagsOf({ output: logOf(name) })).toEqual(needsSource ? [] : [record.pitfall]);
  });
});

test('every case has a record for each of its stacks', () => {
  const wanted = [...cases].flatMap(([name, notebook]) =>
    Object.keys(notebook.metadata.proof.symptoms).map(stack => `${name}@${stack}`)
  );
  expect([...records.keys()].sort()).toEqual(wanted.sort());
});

test('every fix is proven, on just the versions that its records show', () => {
  const ids = catalog.pitfalls.flatMap(pitfall =>
    pitfall.remedies.map(remedy => fixId(pitfall, remedy))
  );
  expect(Object.keys(catalog.provenOn).sort()).toEqual([...ids].sort());
  for (const id of ids) {
    const recorded = [...records.values()]
      .filter(record => id in record.fixes)
      .map(record => record.environment.packages.tensorflow);
    const claimed = catalog.provenOn[id]!.map(text => /^TensorFlow ([^,]+)/.exec(text)?.[1]);
    expect(new Set(claimed)).toEqual(new Set(recorded));
  }
});
