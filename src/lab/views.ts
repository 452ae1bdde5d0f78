import { Notification } from '@jupyterlab/apputils';
import type { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';
import type { IEditorTracker } from '@jupyterlab/fileeditor';
import type { INotebookTracker } from '@jupyterlab/notebook';
import { type ISignal, Signal } from '@lumino/signaling';
import type { Widget } from '@lumino/widgets';
import { describeRefusal } from './card/refusal';
import { Announcer } from './document/announcer';
import type { View } from './document/view';
import { SourceWatcher } from './document/watcher';
import { foundByImporters } from './editor/importers';
import { isScript, ScriptSession } from './editor/session';
import { ScriptView } from './editor/view';
import { NotebookSession } from './notebook/session';
import { NotebookView } from './notebook/view';
import { Watcher } from './notebook/watcher';
import type { Services } from './services';
import { ProblemNotices } from './settings/problems';

/** Gives every open notebook and script a watcher, and every view of it its cards and underlines. */
export class Views {
  constructor(
    private readonly _notebooks: INotebookTracker,
    private readonly _editors: IEditorTracker | null,
    private readonly _services: Services
  ) {
    this._problems = new ProblemNotices(_services);
    _notebooks.widgetAdded.connect(this._update, this);
    _editors?.widgetAdded.connect(this._update, this);
    _services.preferences.changed.connect(this._update, this);
    this._update();
  }

  /** Emits when a document has been renamed, or gained or lost its watcher. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  /** Emits when any document's findings have changed. */
  get findingsChanged(): ISignal<this, void> {
    return this._findingsChanged;
  }

  of(widget: Widget | null): View | undefined {
    return this._views.get(widget as IDocumentWidget);
  }

  private _update(): void {
    const { enabled } = this._services.preferences.values;
    for (const [widget, view] of this._views) {
      const isRenamed = view instanceof ScriptView && !isScript(widget.context);
      if (widget.isDisposed || !enabled || isRenamed) {
        view.dispose();
        this._views.delete(widget);
      }
    }
    if (enabled) {
      this._attachAll();
    }
    const inUse = new Set([...this._views.values()].map(({ watcher }) => watcher));
    for (const [watcher, announcer] of this._watchers) {
      if (!inUse.has(watcher)) {
        watcher.dispose();
        announcer.dispose();
        this._watchers.delete(watcher);
      }
    }
    this._changed.emit();
    this._onFindings();
  }

  private _attachAll(): void {
    const services = this._services;
    this._notebooks.forEach(panel => {
      const { context } = panel;
      if (this._lacksView(panel)) {
        const create = (): Watcher => new Watcher(new NotebookSession(context, services));
        this._views.set(panel, new NotebookView(panel, this._watcherOf(context, create), services));
      }
    });
    this._editors?.forEach(widget => {
      const context = widget.context as DocumentRegistry.CodeContext;
      if (this._lacksView(widget) && isScript(context)) {
        const create = (): SourceWatcher => new SourceWatcher(new ScriptSession(context, services));
        this._views.set(
          widget,
          new ScriptView(widget.content, this._watcherOf(context, create), services)
        );
      }
    });
  }

  /** Also follows the widget from now on, since a new name may make a file a script. */
  private _lacksView(widget: IDocumentWidget): boolean {
    if (widget.isDisposed) {
      return false;
    }
    widget.disposed.connect(this._update, this);
    widget.context.pathChanged.connect(this._update, this);
    return !this._views.has(widget);
  }

  /** One watcher serves a document, however many views it has. */
  private _watcherOf<W extends SourceWatcher>(
    context: DocumentRegistry.Context,
    create: () => W
  ): W {
    const known = [...this._watchers.keys()].find(({ session }) => session.context === context);
    if (known) {
      return known as W;
    }
    const { trans } = this._services;
    const watcher = create();
    const { session, store, checker } = watcher;
    this._watchers.set(watcher, new Announcer(session.cells, store, trans));
    session.changes.refused.connect((_, refusal) => {
      Notification.warning(describeRefusal(refusal, trans), { autoClose: 8000 });
    }, this);
    session.project.changed.connect(this._onFindings, this);
    store.changed.connect(this._onFindings, this);
    checker.changed.connect(this._onFindings, this);
    return watcher;
  }

  private _onFindings(): void {
    const all = [...this._watchers.keys()];
    for (const script of all.filter(({ session }) => session instanceof ScriptSession)) {
      script.checker.adopt(foundByImporters(script, all));
    }
    this._problems.update(all.map(({ session }) => session));
    this._findingsChanged.emit();
  }

  private readonly _problems: ProblemNotices;
  private readonly _findingsChanged = new Signal<this, void>(this);
  private readonly _changed = new Signal<this, void>(this);
  private readonly _views = new Map<IDocumentWidget, View>();
  private readonly _watchers = new Map<SourceWatcher, Announcer>();
}
