import type { Span } from '../../core/cell';
import { agreed } from '../../core/collections';
import type { Edit } from '../../core/edits/edit';
import { setArgument } from '../../core/edits/expressions';
import { passesThrough } from '../../core/failure/failure';
import { said, saidAnywhere } from '../../core/failure/wording';
import {
  type Command,
  optionOf,
  PORT_OPTION,
  setOption,
  spansMachines
} from '../../core/frameworks/launch-commands';
import { distributedCalls, groupInits, groupSettings } from '../../core/frameworks/torch';
import { settingsOf } from '../../core/frameworks/torch-variables';
import { suspects } from '../../core/incident';
import { type Diagnosis, type Incident, type Pitfall, report } from '../../core/pitfall';
import type { Program } from '../../core/python/program';
import { argument, calleeName, callTaking, type Node } from '../../core/python/syntax';
import { constantOf, ingredientsOf } from '../../core/python/values';
import { failedCommands, failedLaunches } from './evidence';

// `c10d/socket.cpp`, from PyTorch 1.11. The first is a warning for each address, the second the error.
const CANNOT_BIND =
  /server socket has failed to bind to \S*?:(\d+) \([^)]*(?:already in use|10048)/;
const CANNOT_LISTEN =
  /server socket has failed to listen on any local network address\..*?port: (\d+).*?(?:EADDRINUSE|already in use)/;
const NO_ADDRESS = /server socket has failed to listen on any local network address\.? ?$/;
// `TCPStore` before 1.11, from reports. Python's own sockets raise an OSError.
const BARE = /^RuntimeError: Address already in use/;
const DEFAULT_PORT = 29500;

/** Where a port is chosen, and how to choose another. */
interface Setting {
  at: Span;
  /** Undefined where it is computed. */
  port?: number;
  change(port: number): Edit[];
  /** Whether a kernel that has run it keeps the old port. */
  sticks?: boolean;
}

interface Facts extends Diagnosis {
  settings: Setting[];
}

export const portInUse: Pitfall<Facts> = {
  id: 'torch-port-in-use',
  title: "The ranks' port is taken",
  severity: 'error',
  versions: 'All versions of PyTorch.',
  explanation:
    'Rank 0, or the launcher, listens on one port for the other ranks, 29500 by default. Another job holds it, or the processes of an interrupted run do, or another kernel that has a process group.',
  doesNotHelp: [
    'Setting `MASTER_PORT` under a launcher, which has an option of its own for the port.',
    'Another port, when every task of a scheduler starts its own launcher on one machine.'
  ],
  links: [report('deepspeedai/DeepSpeed', 3916)],
  anchors: ['server socket has failed', 'RuntimeError: Address already in use'],

  diagnose(incident) {
    const isAbout = [CANNOT_BIND, CANNOT_LISTEN, NO_ADDRESS].some(each => said(incident, each));
    const named =
      isAbout && (saidAnywhere(incident, CANNOT_LISTEN) ?? saidAnywhere(incident, CANNOT_BIND));
    if (!named && !isFromOldStore(incident)) {
      return undefined;
    }
    const port = named ? Number(named[1]) : undefined;
    const all = portSettings(incident);
    const settings = all.filter(each =>
      port === undefined ? !isNew(incident, each) : each.port === port
    );
    return {
      cause: `Another process listens on ${port ? `port ${port}` : 'the port'}, where the ranks were to meet.`,
      at: settings[0]?.at,
      settings,
      isMended:
        settings.length === 0 && all.length > 0 && all.every(each => each.port !== undefined),
      steps: [
        `If a run of yours was interrupted, end its processes: \`lsof -i :${port ?? DEFAULT_PORT}\` lists them.`,
        'Otherwise choose another port: `--master_port` for `torchrun`, `--main_process_port` for `accelerate launch`, `use_port=` for `notebook_launcher`, and `MASTER_PORT` without a launcher.'
      ]
    };
  },

  remedies: [
    {
      name: 'another-port',
      title: 'Use the next port',
      givesUpNothing: true,
      plan({ settings }, incident) {
        const port = agreed(settings.map(each => each.port));
        if (!port || port >= 65535 || failedCommands(incident).some(spansMachines)) {
          return undefined;
        }
        return {
          edits: settings.flatMap(each => each.change(port + 1)),
          effect: 'keeps-results',
          restart: settings.some(each => each.sticks),
          cost: 'Whatever holds the old port keeps running, with any GPU memory that it has. Ranks that are started elsewhere need the new port too.'
        };
      }
    }
  ]
};

function isFromOldStore(incident: Incident): boolean {
  const { message, program } = incident;
  const isTorch =
    message.frames.length === 0 ||
    passesThrough(message.frames, /torch\/distributed\/|:init_process_group$/) ||
    message.frames.some(({ code = '' }) => /TCPStore|init_process_group/.test(code)) ||
    suspects(incident, groupInits(program)).length > 0;
  return said(incident, BARE) !== undefined && isTorch;
}

/** Whether the port was written after the cell last ran. */
function isNew({ program }: Incident, { at, port }: Setting): boolean {
  const cell = program.cells.find(({ id }) => id === at.cell.id);
  const count = (text = ''): number => text.split(String(port)).length;
  return cell?.ranSource !== undefined && count(cell.ranSource) < count(cell.source);
}

/** A launcher's own option beats the variable. */
function portSettings(incident: Incident): Setting[] {
  const { program } = incident;
  const commands = failedCommands(incident).filter(({ launcher }) => launcher !== 'python');
  const launches = failedLaunches(incident).filter(({ kind }) => kind === 'accelerate');
  const inCode = [
    ...settingsOf(program, 'MASTER_PORT'),
    ...groupInits(program).flatMap(init => groupSettings(init).method ?? []),
    ...distributedCalls(program, 'TCPStore').flatMap(call => argument(call, 'port', 1) ?? [])
  ];
  const isScripted = failedCommands(incident).length > 0;
  const isRead = (value: Node): boolean =>
    program.isInteractive(value)
      ? commands.length + launches.length === 0
      : isScripted || !!incident.failedCell?.file;
  return [
    ...commands.flatMap(byCommand),
    ...launches.map(({ call }) => byLauncher(program, call)),
    ...inCode.filter(isRead).flatMap(value => byValue(program, value)),
    ...(commands.length + launches.length === 0 ? byMagic(program) : [])
  ];
}

function byCommand(command: Command): Setting[] {
  const option = optionOf(command, PORT_OPTION);
  if (command.options.some(({ text }) => /^--(?:standalone|rdzv[-_]endpoint)/.test(text))) {
    const endpoint = optionOf(command, /^--rdzv[-_]endpoint$/);
    return endpoint ? byDigits(endpoint) : [];
  }
  const spelling = command.launcher === 'accelerate' ? '--main_process_port' : '--master_port';
  return [
    {
      at: option ?? command,
      port: option ? Number(option.text) || undefined : DEFAULT_PORT,
      change: port => [setOption(command, PORT_OPTION, spelling, String(port))]
    }
  ];
}

function byLauncher(program: Program, call: Node): Setting {
  const value = argument(call, 'use_port', 4);
  return {
    at: value ?? call,
    port: value ? Number(constantOf(program, value)) || undefined : DEFAULT_PORT,
    change: port => setArgument(program, call, 'use_port', `"${port}"`, 4)
  };
}

function byValue(program: Program, value: Node): Setting[] {
  const sticks =
    program.isInteractive(value) && calleeName(callTaking(value) ?? value) === 'setdefault';
  return ingredientsOf(program, value)
    .filter(part => part.is('string_content', 'integer'))
    .flatMap(byDigits)
    .map(setting => ({ ...setting, sticks }));
}

function byMagic(program: Program): Setting[] {
  return program.parsedCells.flatMap(({ root: { cell } }) =>
    [...cell.source.matchAll(/(?<=^%env +MASTER_PORT[= ])\d+/gm)].flatMap(match =>
      byDigits({ cell, start: match.index, end: match.index + match[0].length })
    )
  );
}

/** A port that is the whole of a span, or its end after a colon. */
function byDigits({ cell, start, end }: Span): Setting[] {
  const digits = /(?:^|:)(\d{4,5})$/.exec(cell.source.slice(start, end))?.[1];
  const at = { cell, start: end - (digits?.length ?? 0), end };
  return digits
    ? [{ at, port: Number(digits), change: port => [{ ...at, text: String(port) }] }]
    : [];
}
