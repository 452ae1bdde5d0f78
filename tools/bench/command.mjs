// The command line's rows of scripts/bench.

import { spawnSync } from 'node:child_process';
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeLog } from './log.mjs';
import { median, row } from './report.mjs';

const PITSTOP = [process.execPath, 'jupyterlab_pitstop/cli.mjs'];
const scratch = mkdtempSync(join(tmpdir(), 'pitstop-bench-'));

function run([command, ...args]) {
  const start = performance.now();
  const { stdout, stderr, error } = spawnSync(command, args, { encoding: 'utf8', maxBuffer: 1e9 });
  if (error) {
    throw error;
  }
  return { seconds: (performance.now() - start) / 1000, stdout, stderr };
}

/** The median seconds of each command. They take turns, so that other load hits all alike. */
function race(rounds, ...commands) {
  const times = Array.from({ length: rounds }, () => commands.map(each => run(each).seconds));
  return commands.map((_, index) => median(times.map(round => round[index])));
}

function compare(work, [own, other], name, limit) {
  const ratio = own / other;
  row(
    work,
    `${own.toFixed(2)} s (${ratio.toPrecision(3)}x)`,
    `${name}: ${other.toFixed(2)} s`,
    ratio <= limit
  );
}

function folder(name) {
  mkdirSync(join(scratch, name));
  return join(scratch, name);
}

function codeOf(notebook) {
  return JSON.parse(readFileSync(notebook, 'utf8'))
    .cells.filter(cell => cell.cell_type === 'code')
    .map(cell => [cell.source].flat().join(''))
    .filter(source => !source.trimStart().startsWith('%%'))
    .map(source => source.replace(/^([ \t]*)(?:\w+ *= *)?[%!].*(?:(?<=\\)\n.*)*/gm, '$1pass'))
    .join('\n\n');
}

function checking(source) {
  const all = readdirSync(source, { recursive: true })
    .filter(file => file.endsWith('.ipynb'))
    .sort();
  const files = all.filter(
    (_, index) =>
      Math.floor((index * 100) / all.length) !== Math.floor(((index + 1) * 100) / all.length)
  );
  const [notebooks, scripts] = [folder('notebooks'), folder('scripts')];
  files.forEach((file, index) => {
    copyFileSync(join(source, file), join(notebooks, `${index}.ipynb`));
    writeFileSync(join(scripts, `${index}.py`), codeOf(join(source, file)));
  });
  const ruff = ['ruff', 'check', '--no-cache', '--isolated', notebooks];
  const floor = [process.execPath, '--no-warnings', 'tools/bench/floor.mjs', notebooks];
  const [own, bare, other] = race(9, [...PITSTOP, 'check', notebooks], floor, ruff);
  compare(`check, ${files.length} notebooks`, [own, other], 'ruff', 4);
  compare('its floor: reading and parsing alone', [bare, other], 'ruff', 4);
  const torchfix = ['.stacks/torchfix/bin/torchfix', scripts];
  compare(
    'check, their code as .py',
    race(3, [...PITSTOP, 'check', scripts], torchfix),
    'TorchFix',
    0.1
  );
}

async function explaining() {
  const log = async (name, bytes, ranks) => {
    await writeLog(join(scratch, name), bytes, ranks);
    return [...PITSTOP, 'explain', join(scratch, name)];
  };
  const large = await log('large.log', 1e9, 64);
  const grep = ['grep', '-cE', 'Error|Exception|WARN', large.at(-1)];
  compare('explain, 1 GB of 64 ranks', race(3, large, grep), 'grep', 5);

  const peak =
    'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const { stdout, stderr } = run([large[0], '--import', peak, ...large.slice(1)]);
  const megabytes = Number(stderr.trim().split('\n').at(-1)) / 1000;
  const tag = /^error\[(.*?)\]/.exec(stdout)?.[1];
  row(
    'the same, peak memory',
    `${megabytes.toFixed(0)} MB, found ${tag}`,
    '200 MB',
    megabytes < 200 && tag
  );

  const usual = await log('usual.log', 1e8, 64);
  compare('explain, ten times the lines', race(3, large, usual), '100 MB', 12);
  compare(
    'explain, ten times the ranks',
    race(3, await log('ranks.log', 1e8, 640), usual),
    '64 ranks',
    12
  );
}

function scaling() {
  const { cells, ...rest } = JSON.parse(readFileSync('proofs/cases/scope-own-loop.ipynb', 'utf8'));
  const notebook = count => {
    const file = join(scratch, `${count}.ipynb`);
    const many = Array.from({ length: count }, (_, index) => cells[index % cells.length]);
    writeFileSync(file, JSON.stringify({ cells: many, ...rest }));
    return file;
  };
  const script = count => {
    const file = join(scratch, `${count}.py`);
    writeFileSync(file, codeOf(notebook(count)));
    return file;
  };
  for (const [unit, write] of [
    ['cells', notebook],
    ['statements', script]
  ]) {
    const checks = [1000, 100].map(count => [...PITSTOP, 'check', write(count)]);
    compare(`check, ten times the ${unit}`, race(3, ...checks), 'a tenth', 12);
  }
}

try {
  checking(process.argv[2]);
  await explaining();
  scaling();
} finally {
  rmSync(scratch, { recursive: true });
}
