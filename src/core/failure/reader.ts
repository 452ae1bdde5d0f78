import { isDefined } from '../collections';
import { elide, escapeRegExp } from '../text';
import type { Message, Report } from './failure';
import { isRelay, QUOTED_SOURCE, TRACEBACK_ANCHORS } from './grammar';
import { cleanLine, LINE_LIMIT } from './noise';
import { Traceback } from './traceback';
import { squeezed } from './wording';

/** A traceback that has not ended after this many lines is taken as it is. */
const TRACEBACK_LINES = 20000;
/** So many tracebacks may be unfinished at once, one for each worker. */
const OPEN_TRACEBACKS = 4096;
/** So many different reports are kept for each anchor. */
const REPORTS_AN_ANCHOR = 50;
/** In the place of an anchor: the errors of other processes, and all other errors. */
const [REMOTE, PLAIN] = [' remote', ' plain'];

/**
 * Reads output in chunks of any size, in bounded memory. It keeps the log lines that hold an
 * anchor, and the first of the different tracebacks.
 */
export class FailureReader {
  constructor(anchors: readonly string[]) {
    const anyOf = (literals: string[]): string => literals.map(escapeRegExp).join('|') || '(?!)';
    this._interest = new RegExp(anyOf([...TRACEBACK_ANCHORS, ...anchors]), 'g');
    this._anchors = new RegExp(anyOf(anchors.map(squeezed)));
  }

  push(chunk: string): void {
    const text = this._rest + chunk;
    const whole = text.lastIndexOf('\n') + 1;
    this._rest = elide(text.slice(whole), 4 * LINE_LIMIT);
    let start = 0;
    while (start < whole) {
      const wanted = this._open.size > 0 ? start : this._nextInterest(text, start);
      let end = text.indexOf('\n', start);
      while (end >= 0 && end < wanted) {
        this._lines++;
        start = end + 1;
        end = text.indexOf('\n', start);
      }
      if (end < 0) {
        return;
      }
      this._read(text.slice(start, end));
      start = end + 1;
    }
  }

  /** Ends the output, whose last line may lack its line break. */
  end(): Report[] {
    if (this._rest) {
      this.push('\n');
    }
    return this.snapshot();
  }

  /** What the complete lines so far tell, while more may follow. */
  snapshot(): Report[] {
    const reports = this._reports.copy();
    for (const { traceback } of this._open.values()) {
      this._keep(traceback.messages, reports);
    }
    return reports.inOrder();
  }

  private _nextInterest(text: string, from: number): number {
    this._interest.lastIndex = from;
    return this._interest.exec(text)?.index ?? text.length;
  }

  private _read(raw: string): void {
    const outputLine = ++this._lines;
    const { text, worker } = cleanLine(raw);
    for (const [name, { firstLine }] of this._open) {
      if (outputLine - firstLine < TRACEBACK_LINES && this._open.size <= OPEN_TRACEBACKS) {
        break;
      }
      this._close(name);
    }

    let verdict = this._open.get(worker)?.traceback.add(text, outputLine) ?? 'ended';
    if (verdict === 'ended') {
      this._close(worker);
      if (Traceback.startsAt(text)) {
        const traceback = new Traceback(worker);
        this._open.set(worker, { traceback, firstLine: outputLine });
        verdict = traceback.add(text, outputLine);
      }
    }
    if (verdict !== 'taken' && !QUOTED_SOURCE.test(text.trimStart())) {
      const message = { text: text.trim(), frames: [], wrappers: [], worker, outputLine };
      this._keep([message], this._reports);
    }
  }

  private _close(worker: string): void {
    this._keep(this._open.get(worker)?.traceback.messages ?? [], this._reports);
    this._open.delete(worker);
  }

  private _keep(messages: Message[], reports: Reports): void {
    const anchor = messages
      .map(({ text }) => this._anchors.exec(squeezed(text))?.[0])
      .find(isDefined);
    if (anchor !== undefined) {
      reports.add(messages, anchor);
    } else if (messages.some(({ exception }) => exception)) {
      const isRemote = messages.some(message => message.worker !== '' || isRelay(message));
      reports.add(messages, isRemote ? REMOTE : PLAIN);
    }
  }

  private readonly _anchors: RegExp;
  private readonly _interest: RegExp;
  private readonly _open = new Map<string, { traceback: Traceback; firstLine: number }>();
  private readonly _reports = new Reports();
  private _rest = '';
  private _lines = 0;
}

/** A bounded set of reports, in which repeats are counted and not kept. */
class Reports {
  add(messages: Message[], anchor: string): void {
    const key = messages.map(signature).join('\n');
    const known = this._reports.get(key);
    const kept = this._counts.get(anchor) ?? 0;
    if (known) {
      this._reports.set(key, { ...known, count: known.count + 1 });
    } else if (kept < REPORTS_AN_ANCHOR) {
      this._counts.set(anchor, kept + 1);
      this._reports.set(key, { messages, count: 1, isPlain: anchor === PLAIN });
    }
  }

  copy(): Reports {
    const copy = new Reports();
    copy._reports = new Map(this._reports);
    copy._counts = new Map(this._counts);
    return copy;
  }

  inOrder(): Report[] {
    const first = (report: Report): number => report.messages[0]?.outputLine ?? 0;
    return [...this._reports.values()].sort((a, b) => first(a) - first(b));
  }

  private _reports = new Map<string, Report>();
  private _counts = new Map<string, number>();
}

/** What stays the same when another worker prints a message: not its ids, addresses and values. */
function signature({ text, frames }: Message): string {
  const last = frames.at(-1);
  const words = (text.split('\n', 1)[0] ?? '').replace(/[0-9a-f]{8,}|\d{3,}/g, '#');
  return `${last?.file}:${last?.line} ${words}`;
}
