/** The kinds of line in a traceback, as Python, IPython, AutoGraph and Ray print them. */

import type { Frame, Message } from './failure';

/** Text that every traceback has on its first line, or on the first one that is left of it. */
export const TRACEBACK_ANCHORS = [
  'Traceback (most',
  'Error',
  'Exception',
  'File ',
  'Cell In',
  'Input In',
  'ray::',
  'ipykernel_',
  'ipython-input-'
];

export const TRACEBACK_HEADER = /Traceback \(most recent call last\)(?::| ─*╮)?$/;

/** Ray puts this in the place of a worker's `Traceback` line (`ray/exceptions.py`). */
export const RAY_HEADER = /(?:^|: )ray(?:::|_)\S{1,200} \(pid=/;

/** What Ray logs before that header when an error is dropped unseen (`ray/_private/worker.py`). */
export const UNFETCHED = /Unhandled error \(suppress with|Possible unhandled error from worker/;

export const CHAIN_LINK =
  /^(?:During handling of the above exception|The above exception was the direct cause)/;

/** The start of a logger's record or of a progress line, which no exception's message holds. */
export const LOG_RECORD =
  /^(?:[IWEF] \S+:\d+\]|[IWEF]\d{4} |\[?(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b|Epoch \d|srun: |slurmstepd)/;

/** Errors that can carry the traceback of another process in their message. */
const WRAPPER =
  /^(?:RayTaskError|RaySystemError|RayActorError|ActorDiedError|WorkerGroupError|ControllerError|TrainingFailedError|TuneError: Trial raised|ProcessRaisedException|ChildFailedError|RuntimeError: An issue was found when launching the training|_?RemoteTraceback)\b/;

/** Errors that say no more than that another process failed. */
const EXIT =
  /^(?:WorkerCrashedError|ProcessExitedException|TuneError: \(?['"]?Trials did not complete|RuntimeError: (?:(?:mpirun|jsrun) failed with exit code|Horovod detected that one or more processes exited))/;

export function isWrapper({ exception, text }: Pick<Message, 'exception' | 'text'>): boolean {
  return exception !== undefined && WRAPPER.test(text);
}

/** Whether a message only passes on the failure of another process, with or without its cause. */
export function isRelay(message: Message): boolean {
  return isWrapper(message) || (message.exception !== undefined && EXIT.test(message.text));
}

/** What a rank raises when it is stopped, or when its peer is gone. */
export const AFTERMATH =
  /^(?:KeyboardInterrupt|SystemExit|SignalException)|Connection (?:closed|reset) by (?:remote )?peer/;

/** A line of code, which is left of a traceback whose start was cut off. */
export const QUOTED_SOURCE = /^(?:raise |-+> *\d+ |\d+ {2,}\S|│)/;

/** AutoGraph nests the frames of traced code, and the real exception, under these words. */
export const TRACED_CODE = /: in (?:user|converted) code:$/;

const FRAMES = [
  // Python.
  /^File "(?<file>[^"]+)", line (?<line>\d+)(?:, in (?<name>\S+))?/,
  // IPython 8 and later.
  /^(?:Cell|Input) (?<file>In ?\[\d+\])(?:, line (?<line>\d+))?(?:, in (?<name>[^(\s]+))?/,
  /^File (?<file>[^"]{1,500}?):(?<line>\d+)(?:, in (?<name>[^(\s]+)|$)/,
  // IPython 7, where the arrow below gives the line.
  /^(?<file><[\w -]+>|(?:[/~]|[A-Za-z]:\\)[^"]{1,500}?\.pyc?) in (?<name><cell line: \d+>|[\w.<>]+)(?:\(|$)/,
  // Rich, which draws a box.
  /^│ (?<file>\S{1,500}):(?<line>\d+) in (?<name>\S*) *│$/,
  // AutoGraph before TensorFlow 2.7.
  /^(?<file><[\w-]+>|\S{1,500}\.py):(?<line>\d+) (?<name>[\w<>]+)(?: +\*{1,2})?$/
];

export function parseFrame(text: string): Frame | undefined {
  for (const pattern of FRAMES) {
    const groups = pattern.exec(text)?.groups;
    if (groups?.file) {
      const line = groups.line === undefined ? undefined : Number(groups.line);
      return { file: groups.file, line, function: groups.name };
    }
  }
  return undefined;
}

/** IPython's mark on the line that was running. */
export function parseArrow(text: string): { line: number; code: string } | undefined {
  const match = /^-*> *(\d+) (.*)/.exec(text) ?? /^│ ❱ *(\d+) [│ ]*([^│]*)/.exec(text);
  return match ? { line: Number(match[1]), code: (match[2] ?? '').trim() } : undefined;
}

const EXCEPTION = /^(?:[\w<>]+\.)*(_?[A-Z]\w*(?:\(\w+\))?)(?:: ?(.*))?$/;
const EXCEPTION_NAME = /(?:Error|Exception|Interrupt|Exit|RemoteTraceback)(?:\(\w+\))?$/;

export interface ExceptionLine {
  name: string;
  text: string;
  /** Whether the name alone marks an exception; others count only at the end of a traceback. */
  isCertain: boolean;
}

export function parseException(text: string): ExceptionLine | undefined {
  const [, name, message] = EXCEPTION.exec(text) ?? [];
  if (name === undefined) {
    return undefined;
  }
  return {
    name,
    text: message ? `${name}: ${message}` : name,
    isCertain: name !== 'Error' && EXCEPTION_NAME.test(name)
  };
}
