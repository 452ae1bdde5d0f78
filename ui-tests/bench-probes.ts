// What the benchmark asks of Chromium's own profiler.

import type { Page } from '@playwright/test';

/**
 * The longest stretch in which the main thread did not go idle, in milliseconds: counting only the
 * samples that have Pitstop's code on their stack, and counting all.
 */
export async function busiestTask(page: Page, action: () => Promise<unknown>) {
  const session = await devToolsOf(page);
  await session.send('Profiler.enable');
  await session.send('Profiler.setSamplingInterval', { interval: 250 });
  await session.send('Profiler.start');
  await action();
  const { profile } = await session.send('Profiler.stop');
  await session.detach();

  const frames = new Map(profile.nodes.map(node => [node.id, node.callFrame]));
  const isOwn = new Set<number>();
  for (const { id, callFrame, children = [] } of profile.nodes) {
    if (isOwn.has(id) || callFrame.url.includes('/jupyterlab-pitstop/')) {
      [id, ...children].forEach(each => isOwn.add(each));
    }
  }
  const longest = { own: 0, any: 0 };
  let task = { own: 0, any: 0 };
  profile.samples!.forEach((id, index) => {
    const time = profile.timeDeltas![index]! / 1000;
    const isBetween = /^\((?:idle|program)\)$/.test(frames.get(id)!.functionName);
    task = isBetween
      ? { own: 0, any: 0 }
      : { own: task.own + (isOwn.has(id) ? time : 0), any: task.any + time };
    longest.own = Math.max(longest.own, task.own);
    longest.any = Math.max(longest.any, task.any);
  });
  return longest;
}

/** Has the worker keep its wasm memories in sight. Call it before the parser loads. */
export function watchWasm(page: Page) {
  return page.route(/\.wasm$/, async route => {
    await workerOf(page).evaluate(() => {
      const own = globalThis as any;
      own.memories ??= [];
      own.Memory ??= WebAssembly.Memory;
      WebAssembly.Memory = new Proxy(own.Memory, {
        construct: (Memory, options) => (own.memories[own.memories.length] = new Memory(...options))
      });
    });
    await route.continue();
  });
}

/** The megabytes of the page's heap that are in use after a collection. */
export async function pageHeap(page: Page) {
  await page.evaluate('gc()');
  const session = await devToolsOf(page);
  const { usedSize } = await session.send('Runtime.getHeapUsage');
  await session.detach();
  return usedSize / 1e6;
}

/** Likewise for the worker's heap, and the size of its wasm memory. */
export async function workerHeap(page: Page) {
  await workerOf(page).evaluate('gc()');
  const wasm = await workerOf(page).evaluate<number>(
    'memories.map(each => each.buffer.byteLength).reduce((a, b) => a + b)'
  );
  const session = await devToolsOf(page);
  const { targetInfos } = await session.send('Target.getTargets');
  const { targetId } = targetInfos.find(({ url }) => url === workerOf(page).url())!;
  const { sessionId } = await session.send('Target.attachToTarget', { targetId, flatten: false });
  const worker = await new Promise<{ usedSize: number }>(resolve => {
    session.on('Target.receivedMessageFromTarget', ({ message }) => {
      const { id, result } = JSON.parse(message);
      return id === 1 && resolve(result);
    });
    const message = JSON.stringify({ id: 1, method: 'Runtime.getHeapUsage' });
    void session.send('Target.sendMessageToTarget', { sessionId, message });
  });
  await session.detach();
  return { heap: worker.usedSize / 1e6, wasm: wasm / 1e6 };
}

function workerOf(page: Page) {
  return page.workers().find(worker => worker.url().includes('/jupyterlab-pitstop/'))!;
}

/** Galata's page is a proxy, which Playwright does not take here. */
function devToolsOf(page: Page) {
  return page.context().newCDPSession(page.mainFrame().page());
}
