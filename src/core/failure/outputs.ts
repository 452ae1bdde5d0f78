import { type Failure, type Report, toFailure } from './failure';
import { FailureReader } from './reader';

/** The outputs of a cell that can tell of a failure. */
export type Output =
  | { kind: 'stream'; name: string; text: string }
  | { kind: 'error'; name: string; value: string; traceback: readonly string[] };

/** Picks those outputs from a cell's, as nbformat has them. Malformed ones are passed over. */
export function toOutputs(outputs: readonly unknown[]): Output[] {
  return outputs.flatMap((output): Output[] => {
    const fields = (output ?? {}) as Record<string, unknown>;
    if (fields.output_type === 'stream') {
      return [{ kind: 'stream', name: toText(fields.name), text: toText(fields.text) }];
    }
    if (fields.output_type !== 'error') {
      return [];
    }
    const traceback = [fields.traceback].flat().map(toText);
    return [{ kind: 'error', name: toText(fields.ename), value: toText(fields.evalue), traceback }];
  });
}

function toText(value: unknown): string {
  if (Array.isArray(value)) {
    return value.join('');
  }
  return typeof value === 'string' ? value : '';
}

/** Follows one cell's outputs as they grow, and reads each piece of text once. */
export class OutputReader {
  constructor(private readonly _anchors: readonly string[]) {}

  /**
   * Reads what is new. `outputs` must extend those of the last call. While the cell is running,
   * a stream's last line is left until it is complete.
   */
  read(outputs: readonly Output[], state: 'running' | 'finished'): Failure {
    outputs.forEach((output, index) => {
      const done = this._lengths[index];
      if (output.kind === 'stream') {
        const reader = this._streams.get(output.name) ?? new FailureReader(this._anchors);
        this._streams.set(output.name, reader);
        // A progress bar may still overwrite the last line.
        const isGrowing = state === 'running' && index === outputs.length - 1;
        const end = isGrowing ? output.text.lastIndexOf('\n') + 1 : output.text.length;
        reader.push(output.text.slice(done, end));
        this._lengths[index] = Math.max(end, done ?? 0);
      } else if (done === undefined) {
        this._errors.push(...this._readError(output));
        this._lengths[index] = 0;
      }
    });
    const streams = [...this._streams.values()].flatMap(reader =>
      state === 'running' ? reader.snapshot() : reader.end()
    );
    return toFailure([...this._errors, ...streams]);
  }

  /** The traceback says the most, but some editors store it cut short, or not at all. */
  private _readError(error: Extract<Output, { kind: 'error' }>): Report[] {
    const reader = new FailureReader(this._anchors);
    error.traceback.forEach(entry => reader.push(`${entry}\n`));
    const endsInMessage = error.traceback.some(entry => hasMessage(entry, error.name));
    if (!endsInMessage) {
      reader.push(`${error.name}: ${error.value}\n`);
    }
    return reader.end();
  }

  private readonly _streams = new Map<string, FailureReader>();
  private readonly _errors: Report[] = [];
  private readonly _lengths: number[] = [];
}

/** IPython prints `Name: message` with a colour code before the colon. */
function hasMessage(entry: string, name: string): boolean {
  return [':', '\x1b[0m:', '\x1b[39m:'].some(ending => entry.includes(name + ending));
}
