import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { type ISignal, Signal } from '@lumino/signaling';
import type { Environment } from '../../core/environment/environment';
import { catalog } from '../../pitfalls';
import type { Conversion, Refused, Wish } from '../../planner/convert/convert';
import type { Strategy } from '../../planner/model/training';
import { type Option, rank, type Ranking, type Request, STRATEGIES } from '../../planner/plan';
import type { Actions } from '../actions';
import { areUndone } from '../notebook-edits';
import type { Refusal } from '../refusal';
import type { Watcher } from '../watcher';
import type { Rehearsal } from './rehearsal';

/** What the user has set in the place of what was detected. */
export interface Overrides {
  gpus?: number;
  memoryGiB?: number;
  nodes?: number;
  millions?: number;
}

export interface PlanState {
  ranking?: Ranking;
  /** What could not be asked of the kernel, and why. */
  kernel?: 'none' | 'busy';
  overrides: Overrides;
  /** The option that is open; without one, the recommended. */
  strategy?: Strategy;
  launcher?: Wish['launcher'];
  batch: 'same' | 'scaled';
  fix?: string;
  /** What came of the last click. */
  refused?: Refused;
  refusal?: Refusal;
  applied?: { conversion: Conversion; undoItem: unknown };
  rehearsal?: Rehearsal;
  error?: string;
}

/** The planner's state for one notebook. None of it is stored. */
export class Session {
  constructor(
    readonly panel: NotebookPanel,
    readonly watcher: Watcher,
    readonly actions: Actions,
    readonly app: JupyterFrontEnd
  ) {}

  get changed(): ISignal<this, void> {
    return this._changed;
  }

  get state(): PlanState {
    return this._state;
  }

  get option(): Option | undefined {
    const { ranking, strategy } = this._state;
    return ranking?.options.find(each => each.strategy === strategy) ?? ranking?.options[0];
  }

  set(change: Partial<PlanState>): void {
    this._state = { ...this._state, ...change };
    this._changed.emit();
  }

  select(name?: string): void {
    const strategy = STRATEGIES.find(each => each === name);
    this.set({
      strategy,
      launcher: undefined,
      fix: undefined,
      refused: undefined,
      refusal: undefined
    });
  }

  override(change: Overrides): void {
    this.set({ overrides: { ...this._state.overrides, ...change } });
    void this.refresh();
  }

  async request(): Promise<Request> {
    const { program, environment } = await this.watcher.state();
    const { millions } = this._state.overrides;
    return {
      program,
      catalog,
      environment: withOverrides(environment, this._state.overrides),
      parameters: millions && millions * 1e6
    };
  }

  /** Plans with what is known now, and once more when the kernel has answered. */
  async refresh(): Promise<void> {
    try {
      const request = await this.request();
      if (this.panel.isDisposed) {
        return;
      }
      const { probe } = this.watcher;
      const kernel = this.panel.sessionContext.session?.kernel;
      const { applied } = this._state;
      const ranking = rank(request);
      const needsKernel = ranking.observations.some(({ label }) => label === 'Framework');
      this.set({
        ranking,
        error: undefined,
        kernel: probe.knowsMachine || !needsKernel ? undefined : kernel ? 'busy' : 'none',
        applied:
          applied && !areUndone(this.panel.context.model, applied.conversion.changes)
            ? applied
            : undefined
      });
      if (kernel && needsKernel && !this._isAsking && !(probe.isFresh && probe.knowsMachine)) {
        this._isAsking = true;
        await probe.refreshMachine().finally(() => (this._isAsking = false));
        await (probe.isFresh ? this.refresh() : undefined);
      }
    } catch (error) {
      console.error('Pitstop could not plan.', error);
      this.set({ error: String(error) });
    }
  }

  dispose(): void {
    void this._state.rehearsal?.cancel();
    Signal.clearData(this);
  }

  private _state: PlanState = { overrides: {}, batch: 'same' };
  private _isAsking = false;
  private readonly _changed = new Signal<this, void>(this);
}

/** Hardware that the user states is another machine, so this kernel's list of visible GPUs is void. */
function withOverrides(
  environment: Environment,
  { gpus, memoryGiB, nodes }: Overrides
): Environment {
  const found = environment.gpus ?? undefined;
  const cards =
    gpus === undefined
      ? found
      : Array.from({ length: gpus }, () => ({ name: 'GPU', memoryMiB: found?.[0]?.memoryMiB }));
  const variables = Object.entries(environment.variables ?? {}).filter(
    ([name]) => gpus === undefined || !name.endsWith('_VISIBLE_DEVICES')
  );
  return {
    ...environment,
    nodes: nodes ?? environment.nodes,
    gpus: cards?.map(card => ({
      ...card,
      memoryMiB: memoryGiB ? memoryGiB * 1024 : card.memoryMiB
    })),
    variables: Object.fromEntries(variables)
  };
}
