import { exceeds } from './memory/memory';
import type { Option, Ranking } from './plan';

/** The status to show. Where nothing fits, the ranking falls back on one device, which is no advice. */
export function shownStatus(
  { strategy, status, memory }: Option,
  { hardware }: Ranking
): Option['status'] | 'does not fit' {
  const isTooLarge = strategy === 'single' && memory && exceeds(memory, hardware.memoryBytes);
  return isTooLarge && status !== 'blocked' ? 'does not fit' : status;
}
