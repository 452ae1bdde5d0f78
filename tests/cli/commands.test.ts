import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import {
  file,
  folder,
  json,
  pitstop,
  BUILT,
  IS_DENO,
  RUNTIME,
  RUNTIME_OPTIONS
} from '../support/command';
import { text } from '../support/python';
import { logOf, notebookOf, records } from '../support/records';
import { onRay, traceback } from '../support/tester';

const STATEFUL = 'stateful-sequential@current';
const LOG = traceback(
  ['train.py:7:build'],
  'ValueError: RNNs with stateful=True not yet supported with tf.distribute.Strategy.'
);

describe('explain', () => {
  it('prints a finding as a compiler would', async () => {
    const { status, out } = await pitstop(['explain', file('a.ipynb', notebookOf(STATEFUL))]);
    expect(status).toBe(1);
    expect(out.split('\n').slice(0, 4).join('\n')).toBe(text`
      error[tf-stateful-rnn]: Stateful RNN under a distribution strategy
         --> a.ipynb: cell 4, line 5
        5 |             stateful=True,  # remember across windows
          |             ^^^^^^^^^^^^^`);
    expect(out).toContain('= fix: tf-stateful-rnn/per-replica-batch (keeps results, automatic)');
  });

  it('has the promised JSON fields', async () => {
    const { findings } = await json(
      'explain',
      file('a.ipynb', notebookOf(STATEFUL)),
      file('slurm-1.out', LOG)
    );
    const fix = (name: string, effect: string, automatic: boolean) => ({
      id: `tf-stateful-rnn/${name}`,
      title: expect.any(String),
      effect,
      automatic,
      restart: false
    });
    expect(findings).toMatchObject([
      {
        ...{ file: 'a.ipynb', cell: 4, line: 5, pitfall: 'tf-stateful-rnn', severity: 'error' },
        title: expect.any(String),
        evidence: expect.stringContaining('not yet supported'),
        fixes: [
          fix('per-replica-batch', 'keeps-results', true),
          fix('one-device', 'keeps-results', false),
          fix('stateless', 'changes-results', false)
        ]
      },
      {
        file: 'slurm-1.out',
        cell: null,
        line: null,
        logLine: 3,
        frame: { file: 'train.py', line: 7 },
        fixes: []
      }
    ]);
  });

  it.each([
    ['UTF-16', Buffer.from(`\ufeff${LOG}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${LOG}`, 'utf16le').swap16()],
    ['gzip', gzipSync(LOG)],
    ['carriage returns for line ends', Buffer.from(`${LOG}\ndone`.replace(/\n/g, '\r'))],
    ['stray bytes', Buffer.concat([Buffer.from([0xe9, 0xff, 10]), Buffer.from(LOG)])],
    ['a first line of JSON', Buffer.from(`{"metadata": 1, "level": "info"}\n${LOG}`)]
  ])('reads a log with %s', async (_, bytes) => {
    expect((await json('explain', file('job.log', bytes))).findings).toHaveLength(1);
  });

  it('reads a log or a notebook from standard input', async () => {
    expect((await pitstop(['explain', '-'], LOG)).out).toContain(
      '--> <stdin>:3\n   --> train.py:7'
    );
    expect((await pitstop(['explain', '-'], notebookOf(STATEFUL))).out).toContain(
      '<stdin>: cell 4'
    );
  });

  it('ends with 0 for a notice, and for a wrapped bug, which is no finding', async () => {
    expect((await pitstop(['explain', '-'], logOf('collective-fit@tf24'))).status).toBe(0);
    const log = file('job.log', onRay(['job.py:3:f'], 'KeyError: 4'));
    expect(await pitstop(['explain', log])).toMatchObject({
      status: 0,
      out: expect.stringContaining('inside RayTaskError(KeyError): KeyError: 4')
    });
    expect(await json('explain', log)).toMatchObject({
      findings: [],
      unwrapped: [{ evidence: 'KeyError: 4' }]
    });
  });

  it('takes versions from --environment', async () => {
    const notebook = file('a.ipynb', notebookOf('multiworker-arrays@current'));
    const effect = async (...more: string[]) =>
      (await json('explain', notebook, ...more)).findings[0].fixes[0].effect;
    expect(await effect()).toBe('changes-results');
    expect(
      await effect('--environment', file('env.json', '{"packages": {"Keras": "3.9.1"}}'))
    ).toBe('keeps-results');
  });

  it('reads a log that was copied from a web page, with no-break spaces', async () => {
    const { findings } = await json('explain', file('job.log', LOG.replaceAll(' ', '\u00a0')));
    expect(findings).toMatchObject([{ pitfall: 'tf-stateful-rnn', frame: { line: 7 } }]);
  });

  it("prints none of a log's terminal commands", async () => {
    const { out } = await pitstop(
      ['explain', '-'],
      onRay(['job.py:3:f'], 'KeyError: \x1bc\x07\x9b2J')
    );
    expect(out).toContain('KeyError: \ufffdc\ufffd\ufffd2J');
  });

  it('goes on after a file that it cannot read', async () => {
    expect(await pitstop(['explain', join(folder, 'gone'), file('job.log', LOG)])).toMatchObject({
      status: 2,
      out: expect.stringContaining('tf-stateful-rnn'),
      err: 'pitstop: cannot read gone: no such file or folder\n'
    });
  });
});

describe('fix', () => {
  const sourcesOf = (path: string) =>
    JSON.parse(fs.readFileSync(path, 'utf8')).cells.map((cell: any) =>
      [cell.source].flat().join('')
    );

  it('applies the first automatic fix, and a second time changes nothing', async () => {
    const path = file('a.ipynb', notebookOf(STATEFUL));
    expect((await pitstop(['fix', path])).status).toBe(0);
    expect(sourcesOf(path)[3]).toBe(
      records.get(STATEFUL).fixes['tf-stateful-rnn/per-replica-batch'].sources[4]
    );
    const once = fs.readFileSync(path, 'utf8');
    for (const more of [[], ['--fix', 'tf-stateful-rnn/per-replica-batch']]) {
      expect(await pitstop(['fix', path, ...more])).toMatchObject({
        status: 0,
        out: expect.stringContaining('fixed already')
      });
    }
    expect(fs.readFileSync(path, 'utf8')).toBe(once);
  });

  it("leaves a fix that changes results to the user's choice", async () => {
    const notebook = notebookOf('stateful-orca@tf24');
    const path = file('a.ipynb', notebook);
    expect((await pitstop(['fix', path])).out).toContain('choose one of these with --fix');
    expect(fs.readFileSync(path, 'utf8')).toBe(notebook);
  });

  const base = () => notebookOf('stateful-build-function@current');
  it.each([
    ['a byte-order mark and Windows line ends', () => `\ufeff${base().replace(/\n/g, '\r\n')}`],
    [
      'one line and large numbers',
      () =>
        JSON.stringify(JSON.parse(base())).replace(
          '"metadata":{}',
          '"metadata":{"z":12345678901234567890,"a":1.0}'
        )
    ],
    ['escapes', () => base().replace('def build_model', '# \\u00e9 \\/\\n", "def build_model')],
    [
      'sources as strings',
      () =>
        JSON.stringify(records.get('stateful-build-function@current')).replaceAll(
          '"source"',
          '"cell_type":"code","source"'
        )
    ]
  ])('keeps every other byte of a notebook with %s', async (_, make) => {
    const path = file('a.ipynb', make());
    await pitstop(['fix', path, '--fix', 'tf-stateful-rnn/stateless']);
    expect(fs.readFileSync(path, 'utf8')).toBe(
      make().replace(
        /(GRU\(3, return_sequences=True|SimpleRNN\(2), stateful=remember(?=\)\(\w+\)\\n)/g,
        '$1, stateful=False'
      )
    );
  });

  it('writes through a link, keeps the permissions, and leaves no other file', async () => {
    const path = file('a.ipynb', notebookOf(STATEFUL));
    fs.chmodSync(path, 0o640);
    fs.symlinkSync(path, join(folder, 'link.ipynb'));
    await pitstop(['fix', join(folder, 'link.ipynb')]);
    expect(sourcesOf(path)[3]).toContain('with_state');
    expect(fs.statSync(path).mode & 0o777).toBe(0o640);
    expect(fs.readdirSync(folder)).toEqual(['a.ipynb', 'link.ipynb']);
  });

  it('leaves the notebook as it is with --diff and with --output', async () => {
    const path = file('a.ipynb', notebookOf(STATEFUL));
    const { out } = await pitstop(['fix', path, '--diff', '--fix', 'tf-stateful-rnn/one-device']);
    expect(out).toBe(
      `${text`
      --- a.ipynb: cell 2
      +++ a.ipynb: cell 2
      @@ -1,1 +1,1 @@
      -strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
      +strategy = tf.distribute.get_strategy()`}\n`
    );
    await pitstop(['fix', path, '--output', join(folder, 'b.ipynb')]);
    expect(sourcesOf(join(folder, 'b.ipynb'))[3]).toContain('with_state');
    expect(fs.readFileSync(path, 'utf8')).toBe(notebookOf(STATEFUL));
  });

  it('does not write --output over another file', async () => {
    const other = file('b.ipynb', 'precious');
    expect(
      await pitstop(['fix', file('a.ipynb', notebookOf(STATEFUL)), '--output', other])
    ).toMatchObject({ status: 2, err: expect.stringContaining('b.ipynb exists') });
    expect(fs.readFileSync(other, 'utf8')).toBe('precious');
  });

  it.each([
    [['nope'], 'there is no fix nope'],
    [
      ['tf-stateful-rnn/stateless', 'keras-multiworker-fit/mirrored'],
      'keras-multiworker-fit/mirrored does not apply'
    ],
    [['tf-stateful-rnn/stateless', 'tf-stateful-rnn/one-device'], 'does not apply']
  ])('refuses %j as a whole', async (ids, message) => {
    const path = file('a.ipynb', notebookOf(STATEFUL));
    expect(await pitstop(['fix', path, ...ids.flatMap(id => ['--fix', id])])).toMatchObject({
      status: 2,
      err: expect.stringContaining(message)
    });
    expect(fs.readFileSync(path, 'utf8')).toBe(notebookOf(STATEFUL));
  });
});

describe('plan', () => {
  const single = () =>
    fs.readFileSync(join(__dirname, '../../proofs/conversions/torch-top-level.ipynb'), 'utf8');
  const environment = () => [
    '--environment',
    file('env.json', '{"gpus": [{"name": "T4", "memoryMiB": 15360}]}')
  ];

  it('has the promised JSON fields', async () => {
    const { verdict, options } = await json('plan', file('a.ipynb', single()), ...environment());
    expect(verdict).toMatch(/^Do not distribute/);
    expect(options.map((option: any) => `${option.strategy} ${option.status}`)).toEqual([
      'single recommended',
      'ddp possible',
      'fsdp possible',
      'horovod blocked',
      'mirrored blocked',
      'multiworker blocked',
      'keras-data-parallel blocked'
    ]);
    expect(options[4]).toMatchObject({
      strategy: 'mirrored',
      status: 'blocked',
      reasons: [expect.any(String)],
      pitfalls: [],
      fixes: []
    });
  });

  it("takes the model's size from the user", async () => {
    const path = file('a.ipynb', single());
    expect((await json('plan', path, '--parameters', '1.5b')).observations).toContainEqual(
      expect.objectContaining({ text: '1.5B, as you set it' })
    );
    expect(await pitstop(['plan', path, '--parameters', '8G'])).toMatchObject({ status: 2 });
  });

  it('writes new cells in the layout of the old, and never over a file', async () => {
    const args = [
      'plan',
      file('a.ipynb', single()),
      '--strategy',
      'ddp',
      '--output',
      join(folder, 'b.ipynb')
    ];
    file('b_ddp.py', 'precious');
    expect((await pitstop(args)).status).toBe(0);
    const written = fs.readFileSync(join(folder, 'b.ipynb'), 'utf8');
    expect(written).toBe(`${JSON.stringify(JSON.parse(written), null, 1)}\n`);
    expect(new Set(JSON.parse(written).cells.map((cell: any) => cell.id)).size).toBe(
      JSON.parse(single()).cells.length + 1
    );
    expect(written).toContain('%%writefile b_ddp_2.py');
    expect(await pitstop(args)).toMatchObject({
      status: 2,
      err: expect.stringContaining('b.ipynb exists')
    });
    expect(fs.readFileSync(join(folder, 'a.ipynb'), 'utf8')).toBe(single());
  });

  it.each([
    [[]],
    [['--strategy', 'mirrored']],
    [['--strategy', 'ddp', '--launcher', 'ray']],
    [['--strategy', 'ddp', '--replicas', '0']]
  ])('refuses %j, and writes nothing', async more => {
    expect(
      (
        await pitstop([
          'plan',
          file('a.ipynb', single()),
          '--output',
          join(folder, 'b.ipynb'),
          ...more
        ])
      ).status
    ).toBe(2);
    expect(fs.readdirSync(folder)).toEqual(['a.ipynb']);
  });
});

describe.each(['explain', 'fix', 'plan'])('%s refuses in one line', command => {
  it.each([
    ['', 'it is empty'],
    ['{"cells": [', 'it is not valid JSON in line 1'],
    ['{\n "cells": [\n<<<<<<< HEAD\n ]\n}', 'it is not valid JSON in line 3'],
    ['[]', 'it has no list of cells, as nbformat 4 has'],
    ['{"cells": [{"cell_type": "code", "source": 4}]}', 'cells.0.source is malformed']
  ])('%j', async (content, reason) => {
    expect(await pitstop([command, file('a.ipynb', content)])).toEqual({
      status: 2,
      out: '',
      err: `pitstop: a.ipynb is not a notebook: ${reason}\n`
    });
  });

  it('a missing file, a folder and a bad environment', async () => {
    expect((await pitstop([command, join(folder, 'a.ipynb')])).err).toBe(
      'pitstop: cannot read a.ipynb: no such file or folder\n'
    );
    expect((await pitstop([command, folder])).err).toMatch(
      command === 'explain' ? /holds no log/ : /^pitstop: cannot read .*: it is a folder\n$/
    );
    expect(
      await pitstop([
        command,
        'a.ipynb',
        '--environment',
        file('e.json', '{"packages": {"keras": 3}}')
      ])
    ).toMatchObject({
      status: 2,
      err: 'pitstop: e.json is not an environment file: packages.keras: expected string, got 3\n'
    });
    const comma = file('e.json', '{\n  "cpus": 2,\n}');
    expect((await pitstop([command, 'a.ipynb', '--environment', comma])).err).toBe(
      'pitstop: e.json is not an environment file: it is not valid JSON in line 3\n'
    );
  });
});

it('keeps the ids of pitfalls and fixes', async () => {
  const { pitfalls } = await json('list');
  expect(pitfalls.flatMap((pitfall: any) => pitfall.fixes)).toEqual(
    expect.arrayContaining([
      'tf-stateful-rnn/per-replica-batch',
      'tf-stateful-rnn/one-device',
      'tf-stateful-rnn/stateless',
      'tf-collective-unknown-shape/ensure-shape',
      'tf-collective-unknown-shape/no-meta-optimizer',
      'tf-daisy-chain-while-loop/turn-off',
      'keras-multiworker-fit/reduce-adapter',
      'keras-multiworker-fit/tf-keras',
      'keras-multiworker-fit/mirrored',
      'ray-lazy-module-capture/import-inside'
    ])
  );
});

it('shows a pitfall that has no fix without empty headings', async () => {
  expect((await pitstop(['show', 'keras-summed-gradients'])).out).not.toMatch(/Fixes|Reports/);
});

it('shows the wrong and the right example of a pitfall', async () => {
  expect((await pitstop(['show', 'ray-remote-called-directly'])).out).toMatch(
    /\nWrong\n {4}import ray\n[^]*\n {4}square\(3\)\n\nRight\n[^]*\n {4}ray\.get\(square\.remote\(3\)\)\n/
  );
  expect((await json('show', 'ray-version-mismatch')).pitfalls[0].example).toEqual({
    wrong: 'import ray\n\nray.init(address="auto")',
    right: expect.stringMatching(/^%pip install/),
    output: expect.stringMatching(/^RuntimeError: Version mismatch/)
  });
});

it('shows a pitfall with what its fixes are proven on', async () => {
  expect((await pitstop(['show', 'tf-daisy-chain-while-loop'])).out).toContain(
    'Proven on CPU with TensorFlow 1.14.0.'
  );
});

it.each([[[]], [['frobnicate']], [['show', 'nope']], [['list', '--format', 'xml']], [['explain']]])(
  'ends with 2 for %j',
  async args => {
    expect(await pitstop(args)).toMatchObject({
      status: 2,
      out: '',
      err: expect.stringMatching(/\w/)
    });
  }
);

it('runs as the built program, away from the checkout', () => {
  const program = file('pitstop.mjs', fs.readFileSync(BUILT));
  fs.cpSync(join(BUILT, '../cli'), join(folder, 'cli'), { recursive: true });
  const run = (...args: string[]) =>
    spawnSync(RUNTIME, [...RUNTIME_OPTIONS, program, ...args], { cwd: folder, encoding: 'utf8' });

  // This encoding's table and the shell's grammar are files of their own.
  file('b.py', Buffer.from('# coding: shift_jis\n# \x93\xfa\x96\x7b\n', 'latin1'));
  file('c.sbatch', '#!/bin/bash\n#SBATCH --nodes=1\ntorchrun train.py\n');
  expect(run('check', 'b.py', 'c.sbatch')).toMatchObject({ status: 0, stderr: '' });

  const path = file('a.ipynb', notebookOf(STATEFUL));
  expect(run('explain', path)).toMatchObject({ status: 1, stderr: '' });
  expect(run('plan', path)).toMatchObject({ status: 0, stderr: '' });
  expect(run('fix', path).status).toBe(0);
  expect(fs.readFileSync(path, 'utf8')).toContain('with_state');
});

it('ends with 2, not with the status of a finding, where it cannot write its output', () => {
  // Deno passes over a descriptor that is not open for writing.
  const unwritable = IS_DENO ? fs.openSync('/dev/full', 'w') : fs.openSync(file('out', ''), 'r');
  const { status, stderr } = spawnSync(RUNTIME, [...RUNTIME_OPTIONS, BUILT, 'list'], {
    stdio: ['ignore', unwritable, 'pipe'],
    encoding: 'utf8'
  });
  fs.closeSync(unwritable);
  expect(status).toBe(2);
  expect(stderr).toMatch(/^pitstop: cannot write the output: .*\n$/);
});
