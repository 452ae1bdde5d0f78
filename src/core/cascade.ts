/** Tells the first fault of a job from what the other ranks reported because of it. */

import { AFTERMATH, isRelay } from './failure/grammar';
import type { Incident } from './pitfall';

/** For each traceback, the exception that the code raised, without those that only passed it on. */
export function faultsOf(incidents: readonly Incident[]): Incident[] {
  return incidents.filter(({ message, chain }) => {
    const real = chain.filter(each => each.exception !== undefined && !isRelay(each));
    const carried = real.filter(each => each.wrappers.length > 0);
    return message === (carried.at(-1) ?? real.at(-1)) && !AFTERMATH.test(message.text);
  });
}

/** Whether a fault happened in another process than the one whose output this is. */
export function isRemote({ message, chain, failure }: Incident): boolean {
  if (message.wrappers.length > 0) {
    return message.wrappers.some(name => !name.endsWith('RemoteTraceback'));
  }
  return (
    message.worker !== '' ||
    failure.some(({ messages }) => messages !== chain && messages.some(isRelay))
  );
}

/**
 * Whether a fault explains what these ranks reported. A rank that reported it too has outlived its
 * fault. Between ranks, the order in a log says little; without their names it is all there is.
 */
export function explains(fault: Incident, symptoms: readonly Incident[]): boolean {
  const { worker, outputLine } = fault.message;
  return symptoms.every(
    ({ message, chain }) =>
      chain !== fault.chain &&
      (worker === '' ? outputLine < message.outputLine : rankOf(worker) !== rankOf(message.worker))
  );
}

/** A rank has one name for each of its streams. */
function rankOf(worker: string): string {
  return worker.replace(/<std(?:err|out)>|[:\s]/g, '');
}
