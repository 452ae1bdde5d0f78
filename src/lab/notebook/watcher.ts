import type { Remote } from 'comlink';
import { SourceWatcher } from '../document/watcher';
import { readErrorFiles } from '../files/output-paths';
import type { Analysis } from '../worker/analysis';
import type { CellVerdict } from '../worker/look';
import { AppliedFixes } from './applied-fixes';
import { Hangs } from './hangs';
import { type OutputChange, OutputSignals } from './output-signals';
import type { RunChange } from './runs';
import type { NotebookSession } from './session';
import { Stalls } from './stalls';

/** How often a cell that keeps printing is read. */
const STREAM_MS = 100;
/** While queued cells finish faster than this, only an exception has their outputs read. */
const QUEUE_MS = 300;
/** How long the first card waits for the kernel's versions, so that it does not change at once. */
const PROBE_MS = 300;
/** After an exception, a view of the disk that is older than this is checked. */
const DISK_MS = 2000;

const CLEAN: CellVerdict = { findings: [], unwrapped: undefined, look: undefined };

/** Reads one notebook's outputs as they come, and keeps its store up to date. */
export class Watcher extends SourceWatcher<NotebookSession> {
  constructor(session: NotebookSession) {
    super(session);
    const { model } = session.context;
    this.applied = new AppliedFixes(session, this.store);
    this.hangs = new Hangs(session);
    this.hangs.changed.connect(this._onHang, this);
    this._stalls = new Stalls(session, this.hangs);
    this._outputs = new OutputSignals(model);
    this._outputs.changed.connect(this._onOutput, this);
    this._stalls.changed.connect((_, cellId) => this._schedule(cellId, 0), this);
    this.checker.edited.connect(this._diagnoseAgain, this);
    session.runs.changed.connect(this._onRun, this);
    session.probe.changed.connect(this._diagnoseAgain, this);
    session.project.changed.connect(this._diagnoseAgain, this);
    session.imports.changed.connect(this._diagnoseAgain, this);
    session.preferences.changed.connect(this._diagnoseAgain, this);
    session.registry.changed.connect(this._readAgain, this);
  }

  readonly applied: AppliedFixes;
  readonly hangs: Hangs;

  override refresh(): void {
    super.refresh();
    this._diagnoseAgain();
  }

  override async catchUp(): Promise<void> {
    this._diagnoseAgain();
    await Promise.all([super.catchUp(), this._readNow()]);
  }

  /** Whether a cell's output tells of a failed job. A `!` command raises nothing when it fails. */
  async hasFailed(cellId: string): Promise<boolean> {
    await this._readNow();
    return this._showsFailure(cellId);
  }

  override dispose(): void {
    this._stopTimer();
    this._outputs.dispose();
    this._stalls.dispose();
    this.hangs.dispose();
    super.dispose();
  }

  private _diagnoseAgain(): void {
    for (const [cellId, key] of this._diagnosed) {
      if (key !== '') {
        this._diagnosed.set(cellId, undefined);
        this._schedule(cellId, 0);
      }
    }
  }

  /** Of a stream only the lines with a known text are kept, so a new pitfall needs all of it again. */
  private _readAgain(): void {
    for (const cellId of this._diagnosed.keys()) {
      this._diagnosed.delete(cellId);
      this._stale.add(cellId);
      this._schedule(cellId, 0);
    }
  }

  private _onOutput(_: unknown, { cellId, kind, isError, isCleared }: OutputChange): void {
    if (isCleared) {
      this.applied.onCleared(cellId);
    }
    this._stalls.onOutput(cellId, kind);
    if (kind === 'replaced' && this._diagnosed.delete(cellId)) {
      this._stale.add(cellId);
    }
    if (kind === 'grown' || this._stale.has(cellId) || this.store.has(cellId)) {
      const isStreaming = kind === 'grown' && !isError && this.session.runs.isRunning(cellId);
      this._schedule(cellId, isStreaming ? STREAM_MS : 0);
    }
    if (isError) {
      // The kernel may have imported a file that has changed on disk. The card does not wait for that.
      void this._work.then(() => this.session.imports.refresh(DISK_MS));
    }
  }

  private _onHang(hangs: Hangs, cellId: string): void {
    this.store.update(cellId, { leftBehind: hangs.leftBehindBy(cellId) });
    this._diagnosed.set(cellId, undefined);
    this._schedule(cellId, 0);
  }

  private _onRun(_: unknown, change: RunChange): void {
    const { cellId, kind } = change;
    this.applied.onRun(change);
    if (
      kind !== 'started' &&
      (this._due.has(cellId) || this._diagnosed.has(cellId) || this.store.has(cellId))
    ) {
      const hasNext = this.session.runs.current !== undefined;
      this._stopTimer();
      this._schedule(cellId, hasNext ? QUEUE_MS : 0);
    }
  }

  private _schedule(cellId: string, delay: number): void {
    this._due.add(cellId);
    // Without a timer the worker can start while the page is still drawing the output.
    if (delay === 0) {
      void this._readNow();
    } else {
      this._timer ??= setTimeout(() => void this._readNow(), delay);
    }
  }

  private _readNow(): Promise<void> {
    this._stopTimer();
    return (this._work = this._work.then(() => this._readDue()));
  }

  private _stopTimer(): void {
    clearTimeout(this._timer);
    this._timer = undefined;
  }

  private async _readDue(): Promise<void> {
    for (const cellId of [...this._due]) {
      this._due.delete(cellId);
      try {
        await (this.session.isDisposed ? undefined : this._read(cellId));
      } catch (error) {
        if (!this.session.isDisposed) {
          console.error('Pitstop could not read a cell.', error);
        }
      }
    }
  }

  private async _read(cellId: string): Promise<void> {
    const { runs, registry } = this.session;
    const analysis = await this.session.analysis();
    if (this._stale.delete(cellId)) {
      void analysis.forget(cellId);
    }
    const outputs = this.session.outputsOf(cellId);
    if (!outputs) {
      this.store.update(cellId, { ...CLEAN, applied: [], opened: undefined });
      return;
    }
    const isRunning = runs.isRunning(cellId);
    const known = this._diagnosed.get(cellId);
    this._diagnosed.set(cellId, known);
    const hasError = outputs.some(({ output_type }) => output_type === 'error');
    const state = isRunning ? 'running' : 'finished';
    const reading = analysis.read(cellId, outputs, state, registry.pitfalls);
    // A new exception is diagnosed without waiting for that answer, which would cost a frame.
    const early = hasError && !known ? this._diagnose(cellId, analysis) : undefined;
    early?.catch(() => undefined);
    const key =
      (await reading) + (this._stalls.of(cellId) ?? '') + (this.hangs.lookOf(cellId)?.time ?? '');
    if (this._diagnosed.get(cellId) !== key && !this._stale.has(cellId)) {
      this._diagnosed.set(cellId, key);
      const verdict = key ? await (early ?? this._diagnose(cellId, analysis)) : CLEAN;
      if (this.session.isDisposed || this._stale.has(cellId)) {
        return;
      }
      this.store.update(cellId, {
        ...this.store.withoutEchoes(cellId, verdict),
        look: verdict.look
      });
    }
    if (!isRunning && !runs.isRunning(cellId)) {
      this.applied.onEnded(cellId, outputs, hasError || this._showsFailure(cellId));
    }
  }

  /** Where the kernel's answer turns out to differ from its last, every card is worked out again. */
  private async _diagnose(cellId: string, analysis: Remote<Analysis>): Promise<CellVerdict> {
    const { probe, imports, project } = this.session;
    await imports.loaded();
    const diagnose = (): Promise<CellVerdict> =>
      analysis.diagnose(
        this.session.snapshot(),
        cellId,
        this._stalls.of(cellId),
        this.hangs.lookOf(cellId)
      );
    let verdict = await diagnose();
    if (verdict.unreadFiles?.length) {
      await analysis.addErrorFiles(await readErrorFiles(verdict.unreadFiles, this.session.files));
      verdict = await diagnose();
    }
    if (verdict.findings.length > 0) {
      void project.load();
    }
    if (verdict.findings.length === 0 || probe.isFresh) {
      return verdict;
    }
    if (probe.last !== undefined) {
      void probe.refresh();
      return verdict;
    }
    return (await probe.refreshWithin(PROBE_MS)) ? diagnose() : verdict;
  }

  private _showsFailure(cellId: string): boolean {
    const { findings, unwrapped } = this.store.get(cellId);
    return [...findings.filter(({ severity }) => severity === 'error'), unwrapped].some(
      each => each?.isLate === false
    );
  }

  private readonly _outputs: OutputSignals;
  private readonly _stalls: Stalls;
  /** For each cell that the worker has read, the failure that its card stands for. */
  private readonly _diagnosed = new Map<string, string | undefined>();
  /** The cells whose outputs are no longer those that the worker has read. */
  private readonly _stale = new Set<string>();
  private readonly _due = new Set<string>();
  private _timer: ReturnType<typeof setTimeout> | undefined;
  private _work = Promise.resolve();
}
