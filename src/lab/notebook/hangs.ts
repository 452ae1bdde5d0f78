import { type IOutput, isError, isStream } from '@jupyterlab/nbformat';
import { type ISignal, Signal } from '@lumino/signaling';
import type { LeftBehind } from '../../core/stacks/left-behind';
import { elide } from '../../core/text';
import type { Look } from '../worker/look';
import type { RunChange } from './runs';
import { Sampler } from './sampler';
import type { NotebookSession } from './session';

/** How long a launcher gets to end its ranks, and a kernel to say that it is idle. */
const GRACE_MS = 3000;
const TEXT_LIMIT = 200_000;
/** Where the page has not seen how a cell has ended, only a deadlock stays on its card. */
const UNKNOWN_END = { hasFailed: true, hasPrinted: true };

/** Looks at the stacks of a notebook's silent cells, and for the ranks that they leave behind. */
export class Hangs {
  constructor(private readonly _session: NotebookSession) {
    const { sessionContext } = _session.context;
    this._sampler = new Sampler(_session);
    _session.runs.changed.connect(this._onRun, this);
    sessionContext.kernelChanged.connect(this._onConnected, this);
    sessionContext.statusChanged.connect(this._onStatus, this);
    this._onConnected();
  }

  /** Emits the id of a cell whose look or whose remaining ranks have changed. */
  get changed(): ISignal<this, string> {
    return this._changed;
  }

  lookOf(cellId: string): Look | undefined {
    return this._looks.get(cellId);
  }

  leftBehindBy(cellId: string): LeftBehind[] | undefined {
    return this._leftBehind.get(cellId);
  }

  /** Resolves with the cell that the kernel is found in, or else with the one that it was sent. */
  async lookIfWanted(): Promise<string | undefined> {
    return (await this._sampler.isWanted()) ? this._look(false) : this._session.runs.current;
  }

  /** Resolves with the cell under which the answer stands. Remaining ranks go under `activeCell`. */
  async ask(activeCell: string): Promise<string | undefined> {
    const cellId = await this._look(true);
    if (cellId !== undefined) {
      return cellId;
    }
    [...this._leftBehind.keys()].forEach(each => this._setLeftBehind(each, []));
    this._setLeftBehind(activeCell, await this._sampler.leftBehind(0, Date.now()));
    return this._leftBehind.has(activeCell) ? activeCell : undefined;
  }

  /** Resolves with whether all have ended. */
  async end(cellId: string, ranks: readonly LeftBehind[]): Promise<boolean> {
    this._setLeftBehind(cellId, await this._sampler.end(ranks));
    return !this._leftBehind.has(cellId);
  }

  /** Hears that a cell has printed again, or that its outputs or its card have been cleared. */
  onChange(cellId: string, kind: 'printed' | 'cleared'): void {
    const look = this._looks.get(cellId);
    this._changes += cellId === this._session.runs.current ? 1 : 0;
    if (kind === 'cleared') {
      this._setLook(cellId, undefined);
    } else if (look && !look.hasEnded && !look.hasPrinted) {
      this._setLook(cellId, { ...look, hasPrinted: true });
    }
  }

  dispose(): void {
    clearTimeout(this._timer);
    Signal.clearData(this);
  }

  private async _look(isAsked: boolean): Promise<string | undefined> {
    const { current } = this._session.runs;
    const changes = this._changes;
    const { samples, cellId = current } = await this._sampler.twice(current);
    const earlier = this._looks.get(cellId ?? '');
    const last = samples.at(-1);
    // The ranks still run the text that they started with.
    const script = earlier?.script ?? (last && (await this._sampler.script(last)));
    const isUnseen = cellId !== current;
    const hasEnded = current !== this._session.runs.current;
    if (cellId === undefined || hasEnded || (!isAsked && changes !== this._changes)) {
      return undefined;
    }
    if (isUnseen) {
      this._session.runs.found(cellId);
    }
    const cellSeconds = isAsked || isUnseen ? undefined : (Date.now() - this._start) / 1000;
    const output = textOf(this._session.outputsOf(cellId) ?? []);
    this._setLook(cellId, {
      sampling: { samples, isKernel: true, cellSeconds, output },
      isAsked: isAsked || (this._looks.get(cellId)?.isAsked ?? false),
      script,
      time: Date.now()
    });
    this._unseen = isUnseen ? cellId : undefined;
    return cellId;
  }

  private _onRun(_: unknown, { cellId, kind }: RunChange): void {
    const { current } = this._session.runs;
    const start = this._start;
    if (current !== this._current) {
      this._current = current;
      this._start = Date.now();
    }
    if (kind === 'finished') {
      void this._onEnded(cellId, start, this._hasFailed(cellId));
    } else if (kind === 'started') {
      this._setLook(cellId, undefined);
    } else {
      this._endLook(cellId, UNKNOWN_END);
    }
  }

  private async _onEnded(cellId: string, start: number, hasFailed: boolean): Promise<void> {
    const end = Date.now();
    this._endLook(cellId, { hasFailed });
    if (hasFailed && (await this._sampler.isWanted())) {
      await new Promise(resolve => setTimeout(resolve, GRACE_MS));
      const found = this._session.isDisposed ? [] : await this._sampler.leftBehind(start, end);
      // Those of the cell's earlier runs are still there.
      this._setLeftBehind(cellId, [...(this._leftBehind.get(cellId) ?? []), ...found]);
    }
  }

  /** After a reload of the page, the kernel may be in a cell that was sent before it. */
  private _onConnected(): void {
    this._followUnseen(GRACE_MS);
  }

  private _onStatus(_: unknown, status: string): void {
    if (/restarting|dead/.test(status)) {
      [...this._leftBehind.keys()].forEach(cellId => this._setLeftBehind(cellId, []));
    }
    if (this._unseen !== undefined && status !== 'busy') {
      this._followUnseen(0);
    }
  }

  private _followUnseen(delay: number): void {
    clearTimeout(this._timer);
    this._timer = setTimeout(() => void this._lookAtUnseen(), delay);
  }

  private async _lookAtUnseen(): Promise<void> {
    const { runs, context, preferences } = this._session;
    const before = this._unseen;
    const status = context.sessionContext.session?.kernel?.status ?? 'dead';
    const mayBeBusy = runs.current === undefined && /busy|unknown/.test(status);
    const cellId = mayBeBusy || before !== undefined ? await this.lookIfWanted() : undefined;
    if (before !== undefined && cellId !== before) {
      this._unseen = undefined;
      this._endLook(before, UNKNOWN_END);
      const ranks = await this._sampler.leftBehind(0, Date.now());
      this._setLeftBehind(
        before,
        ranks.filter(({ waitsIn }) => waitsIn)
      );
    } else if (this._unseen !== undefined && !this._session.isDisposed) {
      this._followUnseen(preferences.values.silenceSeconds * 1000);
    }
  }

  /** A `!` command raises nothing when it fails, or is interrupted. */
  private _hasFailed(cellId: string): boolean {
    const outputs = this._session.outputsOf(cellId) ?? [];
    return outputs.some(isError) || /\^C|Traceback \(most recent/.test(textOf(outputs));
  }

  private _endLook(cellId: string, how: Pick<Look, 'hasFailed' | 'hasPrinted'>): void {
    const look = this._looks.get(cellId);
    if (look) {
      this._setLook(cellId, { ...look, ...how, hasEnded: true });
    }
  }

  private _setLook(cellId: string, look: Look | undefined): void {
    if (look ? this._looks.set(cellId, look) : this._looks.delete(cellId)) {
      this._changed.emit(cellId);
    }
  }

  private _setLeftBehind(cellId: string, ranks: LeftBehind[]): void {
    if (ranks.length > 0 ? this._leftBehind.set(cellId, ranks) : this._leftBehind.delete(cellId)) {
      this._changed.emit(cellId);
    }
  }

  private readonly _sampler: Sampler;
  private readonly _looks = new Map<string, Look>();
  private readonly _leftBehind = new Map<string, LeftBehind[]>();
  /** The cell that the kernel has been sent, and since when it is at it. */
  private _current: string | undefined;
  private _start = 0;
  /** Counts the running cell's output. Samples that span some are of no hang. */
  private _changes = 0;
  /** The cell that the kernel is in although this page has not sent it. */
  private _unseen: string | undefined;
  private _timer: ReturnType<typeof setTimeout> | undefined;
  private readonly _changed = new Signal<this, string>(this);
}

function textOf(outputs: readonly IOutput[]): string {
  const streams = outputs.filter(isStream);
  return streams.map(({ text }) => elide([text].flat().join(''), TEXT_LIMIT)).join('\n');
}
