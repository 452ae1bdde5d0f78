import { type Remote, releaseProxy, wrap } from 'comlink';
import type { Analysis } from './analysis';

let shared: { worker: Worker; open: Remote<typeof Analysis> } | undefined;

/** One notebook's analysis. All share one worker, which starts with the first. */
export function openAnalysis(): Promise<Remote<Analysis>> {
  const { worker, open } = (shared ??= start());
  // A promise that outlived this call would keep every analysis that it has raced against.
  const opening = new AbortController();
  const failed = new Promise<never>((_, reject) => {
    const fail = ({ message }: ErrorEvent): void => {
      shared = undefined;
      reject(new Error(`Pitstop's worker did not start: ${message}`));
    };
    worker.addEventListener('error', fail, { signal: opening.signal });
  });
  return Promise.race([new open(), failed]).finally(() => opening.abort());
}

export function closeAnalysis(analysis: Remote<Analysis>): void {
  analysis[releaseProxy]();
}

function start(): NonNullable<typeof shared> {
  const worker = new Worker(new URL('./main', import.meta.url), { name: 'pitstop' });
  return { worker, open: wrap<typeof Analysis>(worker) };
}
