import { Signal } from '@lumino/signaling';
import { Checker } from './checker';
import type { Session } from './session';
import { Store } from './store';

/** Follows one document's source, and keeps its store up to date. */
export class SourceWatcher<S extends Session = Session> {
  constructor(readonly session: S) {
    this.checker = new Checker(session);
    this.checker.changed.connect(({ diagnostics }) => this.store.follow(diagnostics), this);
    session.context.model.contentChanged.connect(this._onEdited, this);
    session.imports.changed.connect(this._followApplied, this);
    session.changes.undone.connect(this._followApplied, this);
  }

  readonly store = new Store();
  readonly checker: Checker;

  /** Works every finding out again, for sources that have changed. */
  refresh(): void {
    this.checker.refresh();
  }

  /** Resolves once the findings are those of the text as it is now. */
  async catchUp(): Promise<void> {
    await this.checker.checkNow();
  }

  dispose(): void {
    this.checker.dispose();
    this.session.dispose();
    Signal.clearData(this);
  }

  /** A cell that is being moved is gone for a moment. */
  private _onEdited(): void {
    if (this.store.cellIds().length > 0) {
      queueMicrotask(() => this.session.isDisposed || this._followApplied());
    }
  }

  /** An editor's own undo can take a fix back too, and so can typing. */
  private _followApplied(): void {
    const { changes } = this.session;
    for (const cellId of this.store.cellIds()) {
      const { length } = this.store.get(cellId).applied;
      this.store.updateApplied(cellId, applied => {
        const kept = changes.keptOf(applied.step);
        const isEdited = kept.includes(false);
        if (changes.isUndone(applied.step) || (isEdited && !kept.includes(true))) {
          return undefined;
        }
        return isEdited === Boolean(applied.isEdited) ? applied : { ...applied, isEdited };
      });
      if (this.store.get(cellId).applied.length < length) {
        this.store.update(cellId, { refusal: undefined });
        this.refresh();
      }
    }
  }
}
