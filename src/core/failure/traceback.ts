import { elide } from '../text';
import type { Frame, Message } from './failure';
import {
  CHAIN_LINK,
  type ExceptionLine,
  isWrapper,
  LOG_RECORD,
  parseArrow,
  parseException,
  parseFrame,
  RAY_HEADER,
  TRACEBACK_HEADER,
  TRACED_CODE
} from './grammar';

const MESSAGE_LIMIT = 9000;
const FRAME_LIMIT = 200;

/**
 * What became of a line: part of this traceback, something printed in between, or the start of
 * whatever follows it.
 */
export type Verdict = 'taken' | 'aside' | 'ended';

/** Assembles one traceback of one process, line by line, with its chained and nested exceptions. */
export class Traceback {
  constructor(private readonly _worker: string) {}

  /** Whether a line can be the first of a traceback, or of what is left of one. */
  static startsAt(text: string): boolean {
    const content = text.trimStart();
    return (
      TRACEBACK_HEADER.test(content) ||
      RAY_HEADER.test(content) ||
      parseFrame(content) !== undefined ||
      parseException(content)?.isCertain === true
    );
  }

  /** The exceptions so far. A wrapper whose cause was cut off stands in for it, with its frames. */
  get messages(): Message[] {
    const wrapper = this._wrapper;
    return this._messages.map(message =>
      message === wrapper && message === this._messages.at(-1)
        ? { ...message, frames: [...message.frames, ...this._frames] }
        : message
    );
  }

  add(text: string, outputLine: number): Verdict {
    const content = text.trimStart();
    const indent = text.length - content.length;
    if (CHAIN_LINK.test(content)) {
      this._open = undefined;
      this._isLinked = true;
      return 'taken';
    }
    const exception = parseException(content);
    if (exception && this._isExceptionHere(exception, indent)) {
      return this._addException(exception, indent, outputLine);
    }
    if (TRACEBACK_HEADER.test(content) || RAY_HEADER.test(content)) {
      return this._addHeader(content, outputLine);
    }
    if (LOG_RECORD.test(content) && indent <= this._indent) {
      return this._open && this._open !== this._wrapper ? 'ended' : 'aside';
    }
    return this._addFrame(content, indent) ?? this._addText(text, content, indent);
  }

  private _isExceptionHere(exception: ExceptionLine, indent: number): boolean {
    if (this._frames.length > 0) {
      // A line that is indented under a frame is quoted source.
      return exception.isCertain
        ? indent <= this._frameIndent
        : indent < this._frameIndent && exception.text !== exception.name;
    }
    const isQuoted = this._open !== undefined && indent > this._indent && !this._isNesting();
    return exception.isCertain && !isQuoted;
  }

  private _addException(line: ExceptionLine, indent: number, outputLine: number): Verdict {
    if (this._open && !this._isNesting()) {
      return 'ended';
    }
    const outer = this._wrapper;
    const carrier = outer?.exception && isWrapper(outer) ? [outer.exception] : [];
    const message: Message = {
      exception: line.name,
      text: line.text,
      frames: [...(outer?.frames ?? []), ...this._frames],
      wrappers: [...(outer?.wrappers ?? []), ...carrier],
      worker: this._worker,
      outputLine
    };
    this._messages.push(message);
    this._open = message;
    this._indent = indent;
    this._frames = [];
    this._isLinked = false;
    if (isWrapper(message) || TRACED_CODE.test(line.text)) {
      this._wrapper = message;
    }
    return 'taken';
  }

  private _addHeader(content: string, outputLine: number): Verdict {
    const isRay = RAY_HEADER.test(content);
    const isUsed = this._messages.length > 0 || this._frames.length > 0;
    const continues = this._isLinked || (this._isNesting() && this._frames.length === 0);
    if (isUsed && !continues) {
      return 'ended';
    }
    if (isRay && !this._wrapper) {
      // Ray logs errors that nobody fetched without the name of their wrapper.
      const text = `RayTaskError: ${content}`;
      return this._addException({ name: 'RayTaskError', text, isCertain: true }, 0, outputLine);
    }
    if (this._isLinked && !isRay && this._wrapper?.exception !== 'ProcessRaisedException') {
      // The chain goes on in the process that received the wrapped error.
      this._wrapper = undefined;
    }
    this._open = undefined;
    return 'taken';
  }

  private _addFrame(content: string, indent: number): Verdict | undefined {
    const frame = parseFrame(content);
    if (!frame || (this._open && !this._isNesting())) {
      return undefined;
    }
    if (this._frames.push(frame) > FRAME_LIMIT) {
      this._frames.splice(FRAME_LIMIT / 2, 1);
    }
    this._open = undefined;
    this._frameIndent = indent;
    this._isLinked = false;
    return 'taken';
  }

  private _addText(text: string, content: string, indent: number): Verdict {
    if (this._open) {
      const grown = `${this._open.text}\n${text}`;
      this._open.text = grown.length > 2 * MESSAGE_LIMIT ? elide(grown, MESSAGE_LIMIT) : grown;
      return 'taken';
    }
    const frame = this._frames.at(-1);
    const arrow = parseArrow(content);
    if (frame && arrow) {
      Object.assign(frame, arrow);
      return 'taken';
    }
    const isListing = /^(?:\d+(?: |$)|\(\.\.\.\)|[│╰])/.test(content);
    if (frame && indent > this._frameIndent && !isListing && !/^[~^]+$/.test(content)) {
      frame.code ??= content;
    }
    return isListing || indent > this._frameIndent ? 'taken' : 'aside';
  }

  /** Whether the message that is being read will hold another exception. */
  private _isNesting(): boolean {
    return this._wrapper !== undefined && this._wrapper === this._messages.at(-1);
  }

  private readonly _messages: Message[] = [];
  /** The frames that wait for their exception. */
  private _frames: Frame[] = [];
  private _frameIndent = 0;
  /** The exception whose message may go on in the next line, and that exception's indent. */
  private _open: Message | undefined;
  private _indent = 0;
  /** The innermost exception that holds others. */
  private _wrapper: Message | undefined;
  private _isLinked = false;
}
