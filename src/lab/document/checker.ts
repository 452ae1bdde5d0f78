import { type ISignal, Signal } from '@lumino/signaling';
import type { Location } from '../../core/workspace/cell';
import { hasKeyword } from '../../core/workspace/relevance';
import { mayHavePitfalls } from '../../frameworks/relevance';
import keywords from '../../pitfalls/keywords.json';
import type { Snapshot } from '../worker/analysis';
import type { Diagnostic } from './diagnostic';
import type { Session } from './session';

/** How long typing must pause before the checks follow it. */
const PAUSE_MS = 300;

/** Keeps the findings in one document's source up to date as it is edited. */
export class Checker {
  constructor(private readonly _session: Session) {
    const { context, preferences, probe, project, imports, registry } = _session;
    registry.changed.connect(this.refresh, this);
    project.changed.connect(this.refresh, this);
    imports.changed.connect(this.refresh, this);
    context.model.contentChanged.connect(this._checkSoon, this);
    context.sessionContext.kernelChanged.connect(this.refresh, this);
    preferences.changed.connect(this.refresh, this);
    probe?.changed.connect(this.refresh, this);
    this._checkSoon();
  }

  get changed(): ISignal<this, void> {
    return this._changed;
  }

  /** Emits when typing has paused, and the code is no longer what it was. */
  get edited(): ISignal<this, void> {
    return this._edited;
  }

  /**
   * Emits when the document has changed, and its code is what it was. An editor whose text was
   * replaced, as by a reload from disk, has lost its underlines all the same.
   */
  get settled(): ISignal<this, void> {
    return this._settled;
  }

  /** Those of its own check, and those that its importers have found in it besides. */
  get diagnostics(): readonly Diagnostic[] {
    return this._diagnostics;
  }

  /** Where the cells that get no finding fail to parse. */
  get unparsed(): readonly Location[] {
    return this._unparsed;
  }

  refresh(): void {
    void this.checkNow();
  }

  /** Checks whether or not the source has changed. */
  checkNow(): Promise<void> {
    this._checked = undefined;
    return this._check();
  }

  /** Takes the findings that the documents which import this one have in it. */
  adopt(diagnostics: readonly Diagnostic[]): void {
    if (JSON.stringify(diagnostics) !== JSON.stringify(this._adopted)) {
      this._adopted = diagnostics;
      this._publish();
    }
  }

  dispose(): void {
    clearTimeout(this._timer);
    Signal.clearData(this);
  }

  private _checkSoon(): void {
    clearTimeout(this._timer);
    this._timer = setTimeout(() => void this._check(), PAUSE_MS);
  }

  private async _check(): Promise<void> {
    const { preferences, probe, imports, isDisposed } = this._session;
    const snapshot = isDisposed ? undefined : this._session.snapshot();
    if (!snapshot) {
      return;
    }
    if (this._checked && hasSameCode(snapshot, this._checked)) {
      this._settled.emit();
      return;
    }
    const isEdit = this._checked !== undefined;
    this._checked = snapshot;
    if (isEdit) {
      this._edited.emit();
    }
    const { isPython } = this._session;
    await (isPython ? imports.load() : undefined);
    // Following the imports and searching for keywords each read all cells, so they get a task each.
    await new Promise(resolve => setTimeout(resolve));
    if (this._checked !== snapshot || this._session.isDisposed) {
      return;
    }
    const linked = { ...snapshot, imported: imports.cells };
    const isWanted = preferences.values.checkWhileTyping && isPython && isWorthParsing(linked);
    if (isWanted && probe && !probe.knowsMachine) {
      void probe.refreshMachine();
    }
    // What the project ignores is not shown for a moment first.
    await (isWanted ? this._session.project.load() : undefined);
    if (this._checked !== snapshot) {
      return;
    }
    try {
      const { diagnostics, unparsed } = isWanted
        ? await (await this._session.analysis()).check(linked)
        : { diagnostics: [], unparsed: [] };
      const lists = [diagnostics, unparsed, this._own, this._unparsed];
      if (this._checked === snapshot && lists.some(list => list.length > 0)) {
        this._own = diagnostics;
        this._unparsed = unparsed;
        this._publish();
      }
    } catch (error) {
      if (!this._session.isDisposed) {
        console.error('Pitstop could not check the document.', error);
      }
    }
    await (isPython ? imports.refresh() : undefined);
  }

  private _publish(): void {
    const keyOf = ({ pitfall, location }: Diagnostic): string =>
      [pitfall, location.file, location.code, location.column].join();
    const seen = new Set(this._own.map(keyOf));
    const others = this._adopted.filter(each => !seen.has(keyOf(each)) && seen.add(keyOf(each)));
    this._diagnostics = [...this._own, ...others];
    this._changed.emit();
  }

  private _own: readonly Diagnostic[] = [];
  private _adopted: readonly Diagnostic[] = [];
  private _diagnostics: readonly Diagnostic[] = [];
  private _unparsed: readonly Location[] = [];
  private _checked: Snapshot | undefined;
  private _timer: ReturnType<typeof setTimeout> | undefined;
  private readonly _edited = new Signal<this, void>(this);
  private readonly _settled = new Signal<this, void>(this);
  private readonly _changed = new Signal<this, void>(this);
}

/** The page has only the catalog's keywords, so that the worker is not loaded for other code. */
function isWorthParsing({ cells: own, imported, declared }: Snapshot): boolean {
  const cells = [...own, ...imported];
  const names = declared.flatMap(({ call }) => call?.name.split('.').slice(-1) ?? []);
  return mayHavePitfalls(cells, keywords) || hasKeyword(cells, names);
}

function hasSameCode({ cells }: Snapshot, { cells: others }: Snapshot): boolean {
  return (
    cells.length === others.length &&
    cells.every(
      ({ id, source }, index) => id === others[index]?.id && source === others[index].source
    )
  );
}
