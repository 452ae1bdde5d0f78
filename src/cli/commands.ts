import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { RECIPES } from '../planner/convert/convert';
import { plan, type PlanOptions } from './plan';
import { list, show } from './catalog';
import { check } from './check';
import { explain } from './explain';
import { fix, type FixOptions } from './fix';
import { complain, type Host, type Options, Refusal, Status } from './host';

/** Runs the command line, and returns its exit status. */
export async function run(args: readonly string[], host: Host): Promise<number> {
  let status: number = Status.clean;
  const root = new Command('pitstop')
    .description('Names distributed-training pitfalls in notebooks and job logs, and fixes them.')
    .version(host.version)
    .exitOverride()
    .configureOutput({ writeOut: text => host.print(text), writeErr: text => host.warn(text) });
  const command = (usage: string, description: string): Command =>
    root
      .command(usage)
      .description(description)
      .addOption(
        new Option('--format <format>', 'the form of the output')
          .choices(['text', 'json'])
          .default('text')
      )
      .option('--environment <file>', 'a JSON file with the versions and hardware of the job');

  command(
    'explain <files...>',
    "diagnose a notebook's stored outputs or a log; - is standard input"
  ).action(async (files: string[], options: Options) => {
    status = await explain(files, options, host);
  });
  command(
    'check <paths...>',
    'find pitfalls in notebooks and scripts, without running them'
  ).action(async (paths: string[], options: Options) => {
    status = await check(paths, options, host);
  });
  command('fix <notebook>', "apply each finding's first automatic fix, or the named fixes")
    .option('--fix <id>', 'apply this fix only; may be repeated', collect)
    .option('--diff', 'print the changes, and leave the notebook as it is')
    .option('--output <file>', 'write the fixed notebook to another file')
    .action((file: string, options: FixOptions) => fix(file, options, host));
  command('plan <notebook>', 'rank the strategies for a notebook, or convert it to one')
    .option('--output <file>', 'write the converted notebook to this new file')
    .addOption(
      new Option('--strategy <strategy>', 'instead of the recommended one').choices(
        Object.keys(RECIPES)
      )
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
    .action((file: string, options: PlanOptions) => plan(file, options, host));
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

function replicaCount(value: string): number {
  if (!/^[1-9]\d{0,4}$/.test(value)) {
    throw new InvalidArgumentError('It must be a whole number from 1.');
  }
  return Number(value);
}
