import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Analyser } from '../../src/analysis/analyser';
import { NO_POLICY } from '../../src/core/rules/check';
import { catalog } from '../../src/pitfalls';
import { cellsOf, parser } from '../support/python';
import { rethrow } from '../support/tester';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

it('keeps no earlier state of a notebook that is edited', async () => {
  const analyser = new Analyser({
    loadParser: async () => parser,
    loadShellParser: async () => parser.shell,
    onFault: rethrow
  });
  const checked = async (value: number) => {
    const cells = cellsOf(
      `import ray\n@ray.remote\ndef load(x):\n    return x\n---\nload(${value})`
    );
    const code = { file: 'a.ipynb', isScript: false, cells };
    const context = { environment: {}, catalog, policy: NO_POLICY };
    expect((await analyser.check(code, context)).findings).toHaveLength(1);
    return new WeakRef(await analyser.programOf(code));
  };
  const programs = [await checked(1), await checked(2), await checked(3)];

  // A weak reference holds until the task that has made it ends.
  await setImmediate();
  collectGarbage();
  expect(programs.map(each => each.deref() !== undefined)).toEqual([false, false, true]);
});
