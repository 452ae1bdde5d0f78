import { type Remote, releaseProxy, wrap } from 'comlink';
import type { Analysis } from './analysis';

let factory: { open: Remote<typeof Analysis>; failed: Promise<never> } | undefined;

/** One notebook's analysis. All share one worker, which starts with the first. */
export function openAnalysis(): Promise<Remote<Analysis>> {
  if (!factory) {
    const worker = new Worker(new URL('./main', import.meta.url), { name: 'pitstop' });
    const failed = new Promise<never>((_, reject) => {
      worker.onerror = ({ message }) => {
        factory = undefined;
        reject(new Error(`Pitstop's worker did not start: ${message}`));
      };
    });
    factory = { open: wrap<typeof Analysis>(worker), failed };
  }
  return Promise.race([new factory.open(), factory.failed]);
}

export function closeAnalysis(analysis: Remote<Analysis>): void {
  analysis[releaseProxy]();
}
