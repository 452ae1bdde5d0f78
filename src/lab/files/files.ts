import type { Contents } from '@jupyterlab/services';
import type { Poll } from '@lumino/polling';
import { type ISignal, Signal } from '@lumino/signaling';
import type { Editors } from './editors';

/** How old the view of the disk may get. JupyterLab's file browser looks as often. */
export const POLL_MS = 10_000;
/** A larger file is data, whatever its name. */
const BYTE_LIMIT = 2e6;

/** Disposing alone leaves a poll's timer, which keeps the closed document in memory until it fires. */
export function endPoll(poll: Poll): void {
  void poll.stop();
  poll.dispose();
}

/** The server's folders and texts, cached for all documents. Paths are those of the contents API. */
export class Files {
  constructor(
    private readonly _contents: Contents.IManager,
    private readonly _editors: Pick<Editors, 'changed' | 'contextOf'>
  ) {
    _contents.fileChanged.connect(this._onFileChanged, this);
    _editors.changed.connect(() => this._changed.emit(), this);
  }

  /** Emits when this page has edited, saved, renamed or deleted a file. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  /** The names in a folder; none where it is not there. */
  async list(folder: string): Promise<string[]> {
    return (await this._entriesOf(folder)).map(({ name }) => name);
  }

  /** A file's text, with an editor's unsaved edits. Undefined where it is not there, or is not UTF-8. */
  async read(path: string): Promise<string | undefined> {
    const model = this._editors.contextOf(path)?.model;
    return model && (model.dirty || model.collaborative) ? model.toString() : this.readSaved(path);
  }

  /** Likewise, as it is on disk. It is fetched again only when its folder shows that it has changed. */
  async readSaved(path: string): Promise<string | undefined> {
    const entry = await this.entryOf(path);
    if (entry?.type !== 'file' || (entry.size ?? 0) > BYTE_LIMIT) {
      return undefined;
    }
    const version = `${entry.last_modified} ${entry.size}`;
    if (this._texts.get(path)?.version !== version) {
      this._texts.set(path, { version, text: this._fetchText(path) });
    }
    return this._texts.get(path)?.text;
  }

  /** Its folder is asked, since a request for what is not there fills the console and the server's log. */
  async entryOf(path: string): Promise<Contents.IModel | undefined> {
    const name = this._contents.localPath(path).split('/').at(-1) ?? '';
    const folder = path.slice(0, -name.length).replace(/\/$/, '');
    return name ? (await this._entriesOf(folder)).find(each => each.name === name) : undefined;
  }

  /** Has the folders that were listed at least so long ago listed again when they are next needed. */
  expire(milliseconds: number): void {
    for (const [folder, { time }] of this._listings) {
      if (Date.now() - time >= milliseconds) {
        this._listings.delete(folder);
      }
    }
  }

  private _entriesOf(folder: string): Promise<Contents.IModel[]> {
    const listing = this._listings.get(folder) ?? {
      time: Date.now(),
      entries: this._fetchEntries(folder)
    };
    this._listings.set(folder, listing);
    return listing.entries;
  }

  private async _fetchEntries(folder: string): Promise<Contents.IModel[]> {
    const isRoot = this._contents.localPath(folder) === '';
    if (!isRoot && (await this.entryOf(folder))?.type !== 'directory') {
      return [];
    }
    const model = await this._get(folder, { content: true });
    return (model?.content ?? []) as Contents.IModel[];
  }

  /** Line breaks become those of an editor's model, so that a fix fits the file once that is open. */
  private async _fetchText(path: string): Promise<string | undefined> {
    const model = await this._get(path, { content: true, type: 'file' });
    if (!model) {
      this._texts.delete(path);
    }
    return model?.format === 'text' ? String(model.content).replace(/\r\n/g, '\n') : undefined;
  }

  private _get(
    path: string,
    options: Contents.IFetchOptions
  ): Promise<Contents.IModel | undefined> {
    return this._contents.get(path, options).catch((error: unknown) => {
      console.warn(`Pitstop could not read ${path}.`, error);
      return undefined;
    });
  }

  private _onFileChanged(_: unknown, { type, newValue }: Contents.IChangedArgs): void {
    if (type !== 'save' || newValue?.type !== 'notebook') {
      this._texts.delete(newValue?.path ?? '');
      this.expire(0);
      this._changed.emit();
    }
  }

  private readonly _listings = new Map<
    string,
    { time: number; entries: Promise<Contents.IModel[]> }
  >();
  private readonly _texts = new Map<
    string,
    { version: string; text: Promise<string | undefined> }
  >();
  private readonly _changed = new Signal<this, void>(this);
}
