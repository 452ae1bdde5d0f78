import type { ILabShell, JupyterFrontEnd } from '@jupyterlab/application';
import type { IEditorTracker } from '@jupyterlab/fileeditor';
import type { INotebookTracker } from '@jupyterlab/notebook';
import { type ISignal, Signal } from '@lumino/signaling';
import type { View } from './document/view';
import type { Services } from './services';
import type { Views } from './views';

/** What commands and the sidebar know of the open documents. The rest is loaded with the first one. */
export class Pitstop {
  constructor(
    private readonly _shell: JupyterFrontEnd.IShell,
    notebooks: INotebookTracker,
    editors: IEditorTracker | null,
    services: Services
  ) {
    const load = async (): Promise<void> => {
      const { Views } = await import('./views');
      if (!this._views) {
        this._views = new Views(notebooks, editors, services);
        this._views.changed.connect(() => this._changed.emit());
        this._views.findingsChanged.connect(() => this._findingsChanged.emit());
        this._changed.emit();
      }
    };
    const onAdded = (): void =>
      void load().catch((error: unknown) => console.error('Pitstop could not be loaded.', error));
    notebooks.widgetAdded.connect(onAdded);
    editors?.widgetAdded.connect(onAdded);
    if (notebooks.size > 0 || editors?.size) {
      onAdded();
    }
    // The shells of JupyterLab and Notebook have this signal, though 4.0's interface does not say so.
    (_shell as ILabShell).currentChanged.connect(() => this._changed.emit(), this);
  }

  /** Emits when another document is in front, or one has been renamed, or gained or lost its watcher. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  /** Emits when any document's findings have changed. */
  get findingsChanged(): ISignal<this, void> {
    return this._findingsChanged;
  }

  /** The notebook or script in front. Commands and the sidebar act on no other. */
  get current(): View | undefined {
    return this._views?.of(this._shell.currentWidget);
  }

  private _views: Views | undefined;
  private readonly _changed = new Signal<this, void>(this);
  private readonly _findingsChanged = new Signal<this, void>(this);
}
