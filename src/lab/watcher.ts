import { isCodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';
import type { Cell } from '../core/cell';
import type { Environment } from '../core/environment/environment';
import type { Failure } from '../core/failure/failure';
import type { OutputReader } from '../core/failure/outputs';
import type { Verdict } from '../core/finding';
import type { PythonParser } from '../core/python/parser';
import type { Program } from '../core/python/program';
import type * as Engine from './engine';
import { KernelProbe } from './kernel-probe';
import { areUndone, cellById } from './notebook-edits';
import { type OutputChange, OutputSignals } from './output-signals';
import { type RunChange, Runs } from './runs';
import { Store } from './store';

/** How often a cell that keeps printing is read. */
const STREAM_MS = 100;
/** How long a new card waits for the kernel's versions, so that it does not change at once. */
const PROBE_MS = 300;

const CLEAN: Verdict = { findings: [], unwrapped: undefined };

export interface NotebookState {
  program: Program;
  environment: Environment;
}

/** Reads one notebook's outputs as they come, and keeps its store up to date. */
export class Watcher {
  constructor(private readonly _context: NotebookPanel['context']) {
    const { model, sessionContext } = _context;
    this.runs = new Runs(model, sessionContext);
    this.probe = new KernelProbe(sessionContext);
    this._outputs = new OutputSignals(model);
    this._outputs.changed.connect(this._onOutput, this);
    this.runs.changed.connect(this._onRun, this);
    model.contentChanged.connect(this._onContent, this);
  }

  readonly store = new Store();
  readonly runs: Runs;
  readonly probe: KernelProbe;

  /** Diagnoses every cell that has a card again, for sources that have changed. */
  refresh(): void {
    this._diagnosed.clear();
    this.store.cellIds().forEach(cellId => this._schedule(cellId, 0));
  }

  /** The notebook's code as it is now, and what its kernel has said so far. */
  async state(): Promise<NotebookState> {
    const engine = await import('./engine');
    return this._state(engine, await engine.loadParser());
  }

  dispose(): void {
    this._isDisposed = true;
    clearTimeout(this._timer);
    [this._outputs, this.runs, this.probe].forEach(part => part.dispose());
    Signal.clearData(this);
  }

  private _onOutput(_: unknown, { cellId, kind }: OutputChange): void {
    if (kind === 'replaced') {
      this._readers.delete(cellId);
      this._diagnosed.delete(cellId);
    }
    if (kind === 'grown' || this.store.has(cellId)) {
      this._schedule(cellId, kind === 'grown' && this.runs.isRunning(cellId) ? STREAM_MS : 0);
    }
  }

  private _onRun(_: unknown, { cellId, kind }: RunChange): void {
    if (kind !== 'finished') {
      const state = kind === 'started' ? 'running' : 'waiting';
      this.store.updateApplied(cellId, applied => ({ ...applied, state }));
    }
    if (
      kind !== 'started' &&
      (this._due.has(cellId) || this._readers.has(cellId) || this.store.has(cellId))
    ) {
      this._schedule(cellId, 0);
    }
  }

  /** The notebook's own undo can take a fix back too. */
  private _onContent(): void {
    for (const cellId of this.store.cellIds()) {
      const { applied } = this.store.get(cellId);
      const kept = applied.filter(({ fix }) => !areUndone(this._context.model, fix.changes));
      if (kept.length < applied.length) {
        this.store.update(cellId, { applied: kept, refusal: undefined });
        this.refresh();
      }
    }
  }

  private _schedule(cellId: string, delay: number): void {
    this._due.add(cellId);
    if (this._timer === undefined || delay === 0) {
      clearTimeout(this._timer);
      this._timer = setTimeout(() => {
        this._timer = undefined;
        this._work = this._work.then(() => this._readDue());
      }, delay);
    }
  }

  private async _readDue(): Promise<void> {
    for (const cellId of [...this._due]) {
      this._due.delete(cellId);
      try {
        await this._read(cellId, await import('./engine'));
      } catch (error) {
        console.error('Pitstop could not read a cell.', error);
      }
    }
  }

  private async _read(cellId: string, engine: typeof Engine): Promise<void> {
    if (this._isDisposed) {
      return;
    }
    const cell = cellById(this._context.model, cellId);
    if (!cell || !isCodeCellModel(cell) || !this._isPython()) {
      this.store.update(cellId, { ...CLEAN, applied: [] });
      return;
    }
    const reader =
      this._readers.get(cellId) ?? new engine.OutputReader(engine.anchorsOf(engine.catalog));
    this._readers.set(cellId, reader);
    const outputs = engine.toOutputs(cell.sharedModel.getOutputs());
    const isRunning = this.runs.isRunning(cellId);
    const failure = reader.read(outputs, isRunning ? 'running' : 'finished');

    const key = JSON.stringify(failure.map(report => report.messages));
    if (this._diagnosed.get(cellId) !== key) {
      this._diagnosed.set(cellId, key);
      const verdict = failure.length > 0 ? await this._diagnose(cellId, failure, engine) : CLEAN;
      if (this._isDisposed || this._readers.get(cellId) !== reader) {
        return;
      }
      this.store.update(cellId, this.store.withoutEchoes(cellId, verdict));
    }
    if (!isRunning && !this.runs.isRunning(cellId)) {
      this._settle(
        cellId,
        outputs.some(output => output.kind === 'error')
      );
    }
  }

  private async _diagnose(
    cellId: string,
    failure: Failure,
    engine: typeof Engine
  ): Promise<Verdict> {
    const parser = await engine.loadParser();
    const diagnose = (): Verdict => {
      if (this._isDisposed) {
        return CLEAN;
      }
      const { program, environment } = this._state(engine, parser);
      const failedCell = program.cells.find(cell => cell.id === cellId);
      return engine.diagnose(
        { failure, program, failedCell, environment },
        engine.catalog,
        (pitfall, error) => console.error(`Pitstop's check for ${pitfall} failed.`, error)
      );
    };
    const verdict = diagnose();
    if (verdict.findings.length === 0 || this.probe.isFresh) {
      return verdict;
    }
    const answer = this.probe.refresh().then(() => true);
    if (await Promise.race([answer, new Promise(resolve => setTimeout(resolve, PROBE_MS))])) {
      return diagnose();
    }
    void answer.then(() => this.probe.isFresh && this.refresh());
    return verdict;
  }

  /** After a run, an applied fix stays on its card only if the cell is still not well. */
  private _settle(cellId: string, hasError: boolean): void {
    const { findings } = this.store.get(cellId);
    this.store.updateApplied(cellId, applied => {
      if (applied.state !== 'running') {
        return applied;
      }
      const again = findings.find(({ pitfall }) => pitfall === applied.finding.pitfall);
      if (again) {
        // With the remedy in the source, the edited cells above have yet to run.
        return again.isMended ? { ...applied, state: 'waiting' } : undefined;
      }
      return hasError ? { ...applied, state: 'ran' } : undefined;
    });
  }

  private _cells(): Cell[] {
    return [...this._context.model.cells].map(cell => ({
      id: cell.id,
      isPython: isCodeCellModel(cell) && this._isPython(),
      source: cell.sharedModel.getSource(),
      executionCount: isCodeCellModel(cell) ? cell.executionCount : undefined,
      ranSource: this.runs.ranSource(cell.id)
    }));
  }

  private _state(engine: typeof Engine, parser: PythonParser): NotebookState {
    const program = (this._program = new engine.Program(this._cells(), parser, this._program));
    try {
      return { program, environment: engine.parseEnvironment(this.probe.environment) };
    } catch (error) {
      console.warn('Pitstop does not understand what the kernel said of itself.', error);
      return { program, environment: {} };
    }
  }

  private _isPython(): boolean {
    const language = this._context.model.defaultKernelLanguage;
    return /^$|python|pyspark/i.test(language);
  }

  private readonly _outputs: OutputSignals;
  private readonly _readers = new Map<string, OutputReader>();
  /** For each cell, the failure that its card stands for. */
  private readonly _diagnosed = new Map<string, string>();
  private readonly _due = new Set<string>();
  private _program: Program | undefined;
  private _timer: ReturnType<typeof setTimeout> | undefined;
  private _work = Promise.resolve();
  private _isDisposed = false;
}
