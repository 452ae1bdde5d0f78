import type { DocumentRegistry } from '@jupyterlab/docregistry';
import { Poll } from '@lumino/polling';
import { type ISignal, Signal } from '@lumino/signaling';
import { endPoll, type Files, POLL_MS } from '../files/files';
import type { ProjectFile, ProjectSettings } from '../worker/project';

const NO_SETTINGS: ProjectSettings = { policy: { ignore: [], enable: [] } };

/** The settings in the nearest `pyproject.toml` above a document that has any for Pitstop. */
export class Project {
  constructor(
    private readonly _context: DocumentRegistry.Context,
    private readonly _files: Files,
    private readonly _parse: (files: ProjectFile[]) => Promise<ProjectSettings>
  ) {}

  get changed(): ISignal<this, void> {
    return this._changed;
  }

  get settings(): ProjectSettings {
    return this._settings;
  }

  /** Reads them when it is first asked to, and follows their file from then on. */
  load(): Promise<void> {
    if (!this._first) {
      this._first = this._reload();
      this._files.changed.connect(this._reloadSoon, this);
      this._context.pathChanged.connect(this._reloadSoon, this);
      void this._poll.start();
    }
    return this._first;
  }

  dispose(): void {
    endPoll(this._poll);
    Signal.clearData(this);
  }

  private _reloadSoon(): void {
    void this._reload();
  }

  private _reload(): Promise<void> {
    return (this._reading = this._reading
      .then(() => (this._poll.isDisposed ? undefined : this._read()))
      .catch((error: unknown) => console.warn('Pitstop could not read pyproject.toml.', error)));
  }

  private async _read(): Promise<void> {
    const { path: own, localPath } = this._context;
    const drive = own.slice(0, own.length - localPath.length);
    const files: ProjectFile[] = [];
    for (const parts = localPath.split('/'); parts.pop() !== undefined;) {
      const file = [...parts, 'pyproject.toml'].join('/');
      const text = await this._files.readSaved(drive + file);
      files.push(...(text?.includes('pitstop') ? [{ file, text }] : []));
    }
    const key = JSON.stringify(files);
    if (key !== this._key) {
      this._settings = files.length > 0 ? await this._parse(files) : NO_SETTINGS;
      this._key = key;
      this._changed.emit();
    }
  }

  private _settings = NO_SETTINGS;
  private _key = '[]';
  private _first: Promise<void> | undefined;
  private _reading = Promise.resolve();
  private readonly _poll = new Poll({
    auto: false,
    name: 'jupyterlab-pitstop:project',
    factory: () => {
      this._files.expire(POLL_MS / 2);
      return this._reload();
    },
    frequency: { interval: POLL_MS, backoff: false },
    standby: 'when-hidden'
  });
  private readonly _changed = new Signal<this, void>(this);
}
