import { PathExt } from '@jupyterlab/coreutils';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import { Debouncer, Poll } from '@lumino/polling';
import { type ISignal, Signal } from '@lumino/signaling';
import type { CellChange } from '../../core/edits/edit';
import type { Cell } from '../../core/workspace/cell';
import type { Refusal } from '../card/refusal';
import type { Services } from '../services';
import { endPoll, POLL_MS } from './files';

/** How long typing in another file must pause. */
const PAUSE_MS = 300;

/**
 * The local modules that one document imports. The analysis names a file by its path within the
 * document's drive.
 */
export class Imports {
  constructor(
    private readonly _context: DocumentRegistry.Context,
    private readonly _code: () => Cell[],
    private readonly _services: Services
  ) {
    _services.files.changed.connect(this._loadSoon, this);
    _context.pathChanged.connect(this._loadSoon, this);
  }

  /** Emits when a file has come, gone or changed. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  get cells(): readonly Cell[] {
    return this._cells;
  }

  /** The names under which a script can itself be imported. */
  get moduleNames(): readonly string[] | undefined {
    return this._moduleNames;
  }

  /** A file's path for the contents API. */
  pathOf(file: string): string {
    const { path, localPath } = this._context;
    return path.slice(0, path.length - localPath.length) + file;
  }

  /** A file's path from the document's folder. */
  nameOf(file: string): string {
    return PathExt.relative(`/${PathExt.dirname(this._context.localPath)}`, `/${file}`);
  }

  textOf(file: string | undefined): string | undefined {
    return this._cells.find(cell => cell.file === file)?.source;
  }

  /** Follows the document's imports as they are now. Only what is not cached is fetched. */
  load(): Promise<void> {
    const loading = this._loading.then(() => this._load());
    this._loading = loading.catch((error: unknown) =>
      console.error('Pitstop could not follow the imports.', error)
    );
    this._first ??= this._loading;
    return this._loading;
  }

  /** Resolves once they have been followed at all. */
  loaded(): Promise<void> {
    return this._first ?? this.load();
  }

  /** Follows them, and looks at the disk again unless that was done within so long a time. */
  refresh(milliseconds = POLL_MS): Promise<void> {
    this._services.files.expire(milliseconds);
    return this.load();
  }

  apply(changes: readonly CellChange[]): Promise<Refusal | undefined> {
    return this._edit(changes, 'apply');
  }

  revert(changes: readonly CellChange[]): Promise<Refusal | undefined> {
    return this._edit(changes, 'revert');
  }

  dispose(): void {
    endPoll(this._poll);
    this._debouncer.dispose();
    Signal.clearData(this);
  }

  /** A script that the document only launches, with its own imports; nothing if it cannot be read. */
  async script(name: string): Promise<Cell[] | undefined> {
    const file = PathExt.join(PathExt.dirname(this._context.localPath), name);
    this._services.files.expire(0);
    const source = await this._services.files.read(this.pathOf(file));
    return source === undefined
      ? undefined
      : this._link([{ id: `file:${file}`, isPython: true, source, file }], file);
  }

  private async _link(cells: Cell[], path: string): Promise<Cell[]> {
    const [{ withImports }, { libraries }] = await Promise.all([
      import('../../core/workspace/modules'),
      import('../../frameworks')
    ]);
    const { files } = this._services;
    const server = {
      // An absolute path lies outside what the server shows.
      list: async (folder: string) =>
        folder.startsWith('/') ? [] : files.list(this.pathOf(folder)),
      read: (file: string) => files.read(this.pathOf(file))
    };
    return withImports(cells, path, server, libraries);
  }

  private async _load(): Promise<void> {
    if (this._poll.isDisposed) {
      return;
    }
    const all = await this._link(this._code(), this._context.localPath);
    const cells = all.filter(({ isImported }) => isImported);
    const isSame = (cell: Cell, index: number): boolean => {
      const known = this._cells[index];
      return known?.source === cell.source && namesOf(known) === namesOf(cell);
    };
    this._moduleNames = all[0]?.moduleNames;
    if (cells.length !== this._cells.length || !cells.every(isSame)) {
      this._cells = cells;
      this._changed.emit();
    }
  }

  private _loadSoon(): void {
    // It is rejected when the document closes.
    this._debouncer.invoke().catch(() => undefined);
  }

  private async _edit(
    changes: readonly CellChange[],
    way: 'apply' | 'revert'
  ): Promise<Refusal | undefined> {
    if (changes.length === 0) {
      return undefined;
    }
    const { editFiles } = await import('./edits');
    const all = changes.map(change => {
      const { file = '' } = change;
      return { path: this.pathOf(file), name: this.nameOf(file), change };
    });
    const refusal = await editFiles(all, way, this._services);
    await this.load();
    return refusal;
  }

  private _cells: readonly Cell[] = [];
  private _moduleNames: readonly string[] | undefined;
  private _first: Promise<void> | undefined;
  private _loading = Promise.resolve();
  private readonly _debouncer = new Debouncer(() => this.load(), PAUSE_MS);
  private readonly _poll = new Poll({
    name: 'jupyterlab-pitstop:imports',
    factory: () => this.refresh(POLL_MS / 2),
    frequency: { interval: POLL_MS, backoff: false },
    standby: () => this._cells.length === 0 || 'when-hidden'
  });
  private readonly _changed = new Signal<this, void>(this);
}

function namesOf({ file, moduleNames }: Cell): string {
  return [file, moduleNames].join();
}
