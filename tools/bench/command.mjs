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
import { buildSync } from 'esbuild';
import { writeLog } from './log.mjs';
import { writeProject } from './project.mjs';
import { median, row } from './report.mjs';

const PITSTOP = [process.execPath, 'jupyterlab_pitstop/cli.mjs'];
const RUFF = ['ruff', 'check', '--no-cache', '--isolated'];
/** A built checkout of a release, to compare with. */
const release = process.env.PITSTOP_RELEASE;
const scratch = mkdtempSync(join(tmpdir(), 'pitstop-bench-'));

/** The seconds are CPU time, user and system, which other load on the machine changes least. */
function run(command) {
  const timed = ['-c', 'TIMEFORMAT="%3U %3S %3R"; time "$@"', 'bash', ...command];
  const env = { ...process.env, LC_NUMERIC: 'C' };
  const { stdout, stderr, status } = spawnSync('bash', timed, {
    encoding: 'utf8',
    maxBuffer: 1e9,
    env
  });
  if (status === null || status > 2) {
    throw new Error(`${command.join(' ')} failed: ${stderr}`);
  }
  const lines = stderr.trimEnd().split('\n');
  const [user, system, elapsed] = lines.pop().split(' ').map(Number);
  return { seconds: user + system, elapsed, stdout, stderr: lines.join('\n') };
}

/** Runs the command, and also gives its peak memory. */
function runWithPeak([node, ...args]) {
  const peak =
    'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const result = run([node, '--import', peak, ...args]);
  return { ...result, megabytes: Number(result.stderr.trim().split('\n').at(-1)) / 1000 };
}

/** The median times of each command. They take turns, so that other load hits all alike. */
function race(rounds, ...commands) {
  const runs = Array.from({ length: rounds }, () => commands.map(run));
  return commands.map((_, index) => ({
    seconds: median(runs.map(round => round[index].seconds)),
    elapsed: median(runs.map(round => round[index].elapsed))
  }));
}

function compare(work, [own, other], name, limit) {
  const [ratio, byClock] = ['seconds', 'elapsed'].map(key => own[key] / other[key]);
  row(
    work,
    `${own.seconds.toFixed(2)} s (${ratio.toPrecision(3)}x; by the clock ${byClock.toPrecision(3)}x)`,
    `${name}: ${other.seconds.toFixed(2)} s`,
    ratio <= limit
  );
}

function compareWithRelease(rounds, folder) {
  if (release) {
    const builds = [PITSTOP, [process.execPath, join(release, PITSTOP[1])]];
    const times = race(rounds, ...builds.map(build => [...build, 'check', folder]));
    compare('the same, beside the release', times, 'the release', 1);
  }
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

/** The floor imports TypeScript, and is bundled as the command is. */
function buildFloor() {
  const outfile = 'tools/bench/dist/floor.mjs';
  const options = { bundle: true, packages: 'external', platform: 'node', format: 'esm' };
  buildSync({ ...options, entryPoints: ['tools/bench/floor.mjs'], outfile });
  return outfile;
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
  const floor = [process.execPath, buildFloor(), notebooks];
  const [own, bare, other] = race(9, [...PITSTOP, 'check', notebooks], floor, [...RUFF, notebooks]);
  compare(`check, ${files.length} notebooks`, [own, other], 'ruff', 4);
  compareWithRelease(15, notebooks);
  compare('its floor: reading and parsing alone', [bare, other], 'ruff', 4);
  const torchfix = ['.stacks/torchfix/bin/torchfix', scripts];
  compare(
    'check, their code as .py',
    race(3, [...PITSTOP, 'check', scripts], torchfix),
    'TorchFix',
    0.1
  );
}

function checkingProjects(projects) {
  const commands = [
    [...PITSTOP, 'check', projects],
    [...RUFF, projects]
  ];
  compare('check, whole projects', race(5, ...commands), 'ruff', 4);
  compareWithRelease(3, projects);
}

function checkingGeneratedProjects() {
  const [usual, large] = [1000, 10000].map(scripts => {
    const project = folder(`project-${scripts}`);
    const mistakes = writeProject(project, scripts);
    const command = [...PITSTOP, 'check', '--format', 'json', project];
    const result = runWithPeak(command);
    const found = JSON.parse(result.stdout).findings.length;
    if (found !== mistakes) {
      throw new Error(`${found} findings for the ${mistakes} mistakes in ${scripts} scripts`);
    }
    return { ...result, command, project };
  });
  const [own, other] = race(3, usual.command, [...RUFF, usual.project]);
  compare('check, a project of 1,000 scripts', [own, other], 'ruff', 4);
  compare('check, ten times the scripts', [large, own], 'a tenth', 12);
  const [less, more] = [usual, large].map(({ megabytes }) => `${megabytes.toFixed(0)} MB`);
  row('the same, peak memory', more, `a tenth: ${less}`, large.megabytes <= 3 * usual.megabytes);
}

async function explaining() {
  const log = async (name, bytes, ranks) => {
    await writeLog(join(scratch, name), bytes, ranks);
    return [...PITSTOP, 'explain', join(scratch, name)];
  };
  const large = await log('large.log', 1e9, 64);
  const grep = ['grep', '-cE', 'Error|Exception|WARN', large.at(-1)];
  compare('explain, 1 GB of 64 ranks', race(3, large, grep), 'grep', 5);

  const { stdout, megabytes } = runWithPeak(large);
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
  const [notebooks, projects] = process.argv.slice(2);
  checking(notebooks);
  if (projects) {
    checkingProjects(projects);
  }
  checkingGeneratedProjects();
  await explaining();
  scaling();
} finally {
  rmSync(scratch, { recursive: true });
}
