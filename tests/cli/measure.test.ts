// `plan` on scripts and on a model's files, and `--measure` with an interpreter that only prints a trace.

import * as fs from 'node:fs';
import { join } from 'node:path';
import { file, folder, json, pitstop } from '../support/command';
import { gpus } from '../support/planner';
import { GIB, traceOf, TRAINER } from '../support/traces';

const machine = () => ['--environment', file('machine.json', JSON.stringify({ gpus: gpus(1) }))];

function measured(output: string, ...more: string[]) {
  const python = file('python', `#!/bin/sh\ncat >/dev/null\necho '${output}'`);
  fs.chmodSync(python, 0o755);
  const script = file('train.py', TRAINER);
  return pitstop(['plan', script, ...machine(), '--measure', '--python', python, ...more]);
}

const TRACE = `Trace: ${JSON.stringify(traceOf(16, 64))}`;

it('gives the peak of a script, which is null without a trace', async () => {
  const { out } = await measured(TRACE, '--format', 'json');
  expect(JSON.parse(out).figures.peakBytes).toBe(80 * GIB);
  const plain = await json('plan', join(folder, 'train.py'), '--parameters', '1B');
  expect(plain.figures).toMatchObject({ peakBytes: null, stateBytes: 16e9 });
});

it('prints the ways out, and writes one', async () => {
  const { out } = await measured(TRACE);
  expect(out.replace(/\s+/g, ' ')).toContain(
    'Gradient checkpointing: about 25.7 GiB (traced), fits, keeps results; --way-out checkpointing'
  );
  const output = join(folder, 'lean.py');
  await measured(TRACE, '--way-out', 'checkpointing', '--output', output);
  expect(fs.readFileSync(output, 'utf8')).toBe(
    TRAINER.replace('=BATCH)', '=BATCH, gradient_checkpointing=True)')
  );
});

it('says why nothing was measured', async () => {
  expect(await measured('Cannot trace: KeyError: 1, at `x[1]`\nmore')).toMatchObject({
    status: 2,
    err: expect.stringContaining('train.py: KeyError: 1, at `x[1]`')
  });
  const { err } = await pitstop(['plan', file('other.py', 'print(1)'), '--measure']);
  expect(err).toContain('only a PyTorch loop');
});

describe('config.json', () => {
  const sizeOf = async (name: string) => {
    const code = `import transformers\n${TRAINER.replace('load()', `transformers.AutoModel.from_pretrained("${name}")`)}`;
    const { observations } = await json('plan', file('train.py', code));
    return observations.find(({ label }: any) => label === 'Parameters').text;
  };
  const before = process.env.HF_HUB_CACHE;
  afterEach(() => (before ? (process.env.HF_HUB_CACHE = before) : delete process.env.HF_HUB_CACHE));

  it('is read from a folder and from the cache', async () => {
    process.env.HF_HUB_CACHE = join(folder, 'hub');
    file('base/config.json', '\ufeff{"model_type": "bert", "limit": [0, Infinity]}');
    file('hub/models--org--base/refs/main', 'abc');
    file('hub/models--org--base/snapshots/abc/config.json', '{"model_type": "gpt2"}');
    expect([await sizeOf('base'), await sizeOf('org/base'), await sizeOf('org/none')]).toEqual([
      'about 108.8M, from its configuration',
      'about 124.3M, from its configuration',
      'unknown'
    ]);
  });
});

it('does not recommend one device where the model does not fit on it', async () => {
  const script = file('train.py', TRAINER);
  const planned = async (size: string) =>
    (await pitstop(['plan', script, ...machine(), '--parameters', size])).out;
  expect(await planned('70B')).toContain('single: does not fit');
  expect(await planned('70M')).toContain('single: recommended');
});
