import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { Refusal } from '../analysis/refusal';
import { EDITED_WAYS, PARALLEL_NAMES } from '../planner/choices';
import { list, show } from './commands/catalog';
import { check, CHECK_FORMATS, type CheckOptions } from './commands/check';
import type { ExplainOptions } from './commands/explain';
import type { FixOptions } from './commands/fix';
import type { PlanOptions } from './commands/plan';
import type { StacksOptions } from './commands/stacks';
import { inert, printable } from './formats/terminal';
import { complain, type Host, type Options, Status } from './host';

/** Runs the command line, and returns its exit status. Commands that only some runs need are loaded then. */
export async function run(args: readonly string[], given: Host): Promise<number> {
  // Whatever a command prints may quote a file, and may end up in the log of a CI job.
  const host: Host = {
    ...given,
    print: text => given.print(inert(text)),
    warn: text => given.warn(inert(text))
  };
  let status: number = Status.clean;
  const root = new Command('pitstop')
    .description('Names distributed-training pitfalls in notebooks and job logs, and fixes them.')
    .version(host.version)
    .exitOverride()
    .configureOutput({
      writeOut: text => host.print(text),
      writeErr: text => host.warn(printable(text))
    });
  const command = (
    usage: string,
    description: string,
    formats: readonly string[] = ['text', 'json']
  ): Command =>
    root
      .command(usage)
      .description(description)
      .addOption(
        new Option('--format <format>', 'the form of the output').choices(formats).default('text')
      )
      .option('--environment <file>', 'a JSON file with the versions and hardware of the job');
  const withPolicy = (each: Command): Command =>
    each
      .option('--ignore <id>', 'pass over this pitfall; may be repeated', collectIds)
      .option(
        '--enable <id>',
        'look for this pitfall on all versions; may be repeated',
        collectIds
      );

  command(
    'explain <files...>',
    "diagnose a notebook's stored outputs, a log or a job's folder of logs; - is standard input"
  )
    .option(
      '--source <file>',
      'a script or notebook that the log is from; may be repeated',
      collect
    )
    .action(async (files: string[], options: ExplainOptions) => {
      const { explain } = await import('./commands/explain');
      status = await explain(files, options, host);
    });
  withPolicy(
    command(
      'check <paths...>',
      'find pitfalls in notebooks, scripts and folders, without running anything',
      CHECK_FORMATS
    )
  )
    .option('--force-exclude', "apply the project's exclude to files that are named, too")
    .action(async (paths: string[], options: CheckOptions) => {
      status = await check(paths, options, host, line => given.print(line));
    });
  withPolicy(command('fix <file>', "apply each finding's first automatic fix, or the named fixes"))
    .option('--fix <id>', 'apply this fix only; may be repeated', collect)
    .option('--log <file>', 'also fix what this log of a run shows; may be repeated', collect)
    .option('--diff', 'print the changes, and leave the file as it is')
    .option('--output <file>', 'write the result to a new file')
    .action(async (file: string, options: FixOptions) => {
      const { fix } = await import('./commands/fix');
      await fix(file, options, host);
    });
  command('plan <file>', 'rank the strategies for a notebook or script, or convert it to one')
    .option('--output <file>', 'write the converted notebook to this new file')
    .addOption(
      new Option('--strategy <strategy>', 'instead of the recommended one').choices(PARALLEL_NAMES)
    )
    .option(
      '--replicas <number>',
      'at most so many GPUs; without GPUs, so many CPU replicas',
      replicaCount
    )
    .addOption(
      new Option('--launcher <launcher>', 'what starts the replicas').choices([
        'kernel',
        'ray',
        'horovod',
        'torchrun',
        'slurm'
      ])
    )
    .addOption(
      new Option('--batch <mode>', 'keep the global batch, or scale it').choices(['same', 'scaled'])
    )
    .option('--fix <id>', 'a fix that unblocks the strategy; may be repeated', collect)
    .option('--parameters <number>', "the model's size, such as 350M or 8B", parameterCount)
    .option('--measure', 'run a training step on fake tensors, to tell its memory without a GPU')
    .addOption(
      new Option('--way-out <way>', 'with --output, save memory instead of converting')
        .choices(EDITED_WAYS)
        .conflicts('verify')
    )
    .option('--verify', 'run a few steps on one device and as converted, and compare the weights')
    .option('--python <path>', "the interpreter that has the notebook's packages", 'python')
    .action(async (file: string, options: PlanOptions) => {
      const { plan } = await import('./commands/plan');
      status = await plan(file, options, host);
    });
  command('stacks', 'show where a process and the ranks below it are, and diagnose a hang')
    .argument('<pid>', 'the id of the launcher, a rank or a kernel', processId)
    .option('--python <path>', 'the interpreter that reads the processes', 'python3')
    .action(async (pid: number, options: StacksOptions) => {
      const { stacks } = await import('./commands/stacks');
      status = await stacks(pid, options, host);
    });
  command('list', 'list the pitfalls').action((options: Options) => list(options, host));
  command('show <id>', 'describe a pitfall and its fixes').action((id: string, options: Options) =>
    show(id, options, host)
  );

  try {
    await root.parseAsync(args, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) {
      return error.exitCode === 0 ? Status.clean : Status.refused;
    }
    // Status 1 means findings, so a fault of Pitstop's own must not end in Node's 1.
    complain(host, error instanceof Refusal ? error.message : `internal error: ${String(error)}`);
    return Status.refused;
  }
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectIds(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(id => id)];
}

function processId(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) {
    throw new InvalidArgumentError('It must be the id of a process.');
  }
  return Number(value);
}

function parameterCount(text: string): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?)([KMB]?)$/.exec(text.toUpperCase()) ?? [];
  const count = Math.round(Number(number) * 1000 ** ['', 'K', 'M', 'B'].indexOf(unit));
  if (!(count >= 1)) {
    throw new InvalidArgumentError('It must be a number such as 17000, 350M or 8B.');
  }
  return count;
}

function replicaCount(value: string): number {
  if (!/^[1-9]\d{0,4}$/.test(value)) {
    throw new InvalidArgumentError('It must be a whole number from 1.');
  }
  return Number(value);
}
