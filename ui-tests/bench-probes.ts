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

/** The megabytes in use after a collection: the page's heap, the worker's, and the worker's wasm memory. */
export async function heapOf(page: Page) {
  const session = await devToolsOf(page);
  await session.send('HeapProfiler.collectGarbage');
  const own = await session.send('Runtime.getHeapUsage');

  const { targetInfos } = await session.send('Target.getTargets');
  const { targetId } = targetInfos.find(({ url }) => url.includes('/jupyterlab-pitstop/'))!;
  const { sessionId } = await session.send('Target.attachToTarget', { targetId, flatten: false });
  const ask = (method: string, params = {}) =>
    new Promise<any>(resolve => {
      session.once('Target.receivedMessageFromTarget', ({ message }) =>
        resolve(JSON.parse(message).result)
      );
      void session.send('Target.sendMessageToTarget', {
        sessionId,
        message: JSON.stringify({ id: 1, method, params })
      });
    });
  await ask('HeapProfiler.collectGarbage');
  const worker = await ask('Runtime.getHeapUsage');
  const prototype = await ask('Runtime.evaluate', { expression: 'WebAssembly.Memory.prototype' });
  const memories = await ask('Runtime.queryObjects', {
    prototypeObjectId: prototype.result.objectId
  });
  const wasm = await ask('Runtime.callFunctionOn', {
    objectId: memories.objects.objectId,
    functionDeclaration:
      'function () { return this.reduce((sum, each) => sum + each.buffer.byteLength, 0) }'
  });
  await session.detach();
  return { page: own.usedSize / 1e6, worker: worker.usedSize / 1e6, wasm: wasm.result.value / 1e6 };
}

/** Galata's page is a proxy, which Playwright does not take here. */
function devToolsOf(page: Page) {
  return page.context().newCDPSession(page.mainFrame().page());
}
