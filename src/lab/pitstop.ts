import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { type ISignal, Signal } from '@lumino/signaling';
import { Actions, type Services } from './actions';
import { Cards } from './cards';
import { Findings } from './findings';
import { Marks } from './marks';
import type { Preferences } from './preferences';
import { Subject } from './subject';
import { Watcher } from './watcher';

interface View {
  cards: Cards;
  marks: Marks;
  findings: Findings;
}

/** Gives every open notebook a watcher, and every view of it its cards and underlines. */
export class Pitstop {
  constructor(
    private readonly _tracker: INotebookTracker,
    private readonly _preferences: Preferences,
    private readonly _services: Services
  ) {
    _tracker.widgetAdded.connect(this._update, this);
    _preferences.changed.connect(this._update, this);
  }

  /** Emits when a notebook has gained or lost its watcher. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  watcherOf(panel: NotebookPanel): Watcher | undefined {
    return this._watchers.get(panel.context);
  }

  findingsOf(panel: NotebookPanel): Findings | undefined {
    return this._views.get(panel)?.findings;
  }

  private _update(): void {
    const { enabled } = this._preferences.values;
    for (const [panel, { cards, marks }] of this._views) {
      if (panel.isDisposed || !enabled) {
        cards.dispose();
        marks.dispose();
        this._views.delete(panel);
      }
    }
    if (enabled) {
      this._tracker.forEach(panel => this._attach(panel));
    }
    const inUse = new Set([...this._views.keys()].map(panel => panel.context));
    for (const [context, watcher] of this._watchers) {
      if (!inUse.has(context)) {
        watcher.dispose();
        this._watchers.delete(context);
      }
    }
    this._changed.emit();
  }

  private _attach(panel: NotebookPanel): void {
    if (this._views.has(panel) || panel.isDisposed) {
      return;
    }
    const watcher =
      this._watchers.get(panel.context) ??
      new Watcher(new Subject(panel.context, this._preferences, this._services.contents));
    this._watchers.set(panel.context, watcher);
    const actions = new Actions(panel, watcher, this._services);
    const trans = this._services.translator.load('jupyterlab_pitstop');
    this._views.set(panel, {
      cards: new Cards(panel.content, watcher.store, actions, trans),
      marks: new Marks(panel.content, watcher, trans),
      findings: new Findings(panel, watcher, actions, trans)
    });
    panel.disposed.connect(this._update, this);
  }

  private readonly _changed = new Signal<this, void>(this);
  private readonly _views = new Map<NotebookPanel, View>();
  private readonly _watchers = new Map<NotebookPanel['context'], Watcher>();
}
