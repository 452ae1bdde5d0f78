import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import { type ISignal, Signal } from '@lumino/signaling';
import { Actions, type Services } from './actions';
import { Cards } from './cards';
import { Watcher } from './watcher';

/** Gives every open notebook a watcher, and every view of it its cards. */
export class Pitstop {
  constructor(
    private readonly _tracker: INotebookTracker,
    private readonly _services: Services
  ) {
    _tracker.widgetAdded.connect(this._update, this);
  }

  /** Emits when a notebook has gained or lost its watcher. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  watcherOf(panel: NotebookPanel): Watcher | undefined {
    return this._watchers.get(panel.context);
  }

  /** Starts once the settings are known, and follows them. Without any, Pitstop is on. */
  async follow(loading?: Promise<ISettingRegistry.ISettings>): Promise<void> {
    const settings = await loading?.catch((error: unknown) => {
      console.warn('Pitstop uses its default settings.', error);
    });
    const apply = (): void => {
      this._isEnabled = settings?.composite.enabled !== false;
      this._update();
    };
    settings?.changed.connect(apply, this);
    apply();
  }

  private _update(): void {
    for (const [panel, cards] of this._cards) {
      if (panel.isDisposed || !this._isEnabled) {
        cards.dispose();
        this._cards.delete(panel);
      }
    }
    if (this._isEnabled) {
      this._tracker.forEach(panel => this._attach(panel));
    }
    const inUse = new Set([...this._cards.keys()].map(panel => panel.context));
    for (const [context, watcher] of this._watchers) {
      if (!inUse.has(context)) {
        watcher.dispose();
        this._watchers.delete(context);
      }
    }
    this._changed.emit();
  }

  private _attach(panel: NotebookPanel): void {
    if (this._cards.has(panel) || panel.isDisposed) {
      return;
    }
    const watcher = this._watchers.get(panel.context) ?? new Watcher(panel.context);
    this._watchers.set(panel.context, watcher);
    const actions = new Actions(panel, watcher, this._services);
    const trans = this._services.translator.load('jupyterlab_pitstop');
    this._cards.set(panel, new Cards(panel.content, watcher.store, actions, trans));
    panel.disposed.connect(this._update, this);
  }

  private _isEnabled = false;
  private readonly _changed = new Signal<this, void>(this);
  private readonly _cards = new Map<NotebookPanel, Cards>();
  private readonly _watchers = new Map<NotebookPanel['context'], Watcher>();
}
