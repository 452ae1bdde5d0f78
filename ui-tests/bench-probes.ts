// What the benchmark asks of Chromium's own profiler.

import type { Page } from '@playwright/test';

/** A task of the main thread, in microseconds. `tdur` leaves out the waits for a core. */
interface Task {
  ts: number;
  dur: number;
  tdur: number;
}

/**
 * The main thread's longest task in milliseconds. `own` is the CPU time of Pitstop's code, by its
 * share of a task's samples, and `elapsed` the same by the clock. `any` is the CPU time of all code.
 */
export async function busiestTask(page: Page, action: () => Promise<unknown>) {
  let samples: { time: number; isOwn: boolean }[] = [];
  const tasks = await tasksDuring(page, async () => {
    samples = await samplesDuring(page, action);
  });
  const longest = { own: 0, elapsed: 0, any: 0 };
  let next = 0;
  for (const { ts, dur, tdur } of tasks) {
    let [own, all] = [0, 0];
    for (; next < samples.length && samples[next]!.time <= ts + dur; next++) {
      if (samples[next]!.time >= ts) {
        own += Number(samples[next]!.isOwn);
        all++;
      }
    }
    if (all > 0) {
      longest.own = Math.max(longest.own, ((own / all) * tdur) / 1000);
      longest.elapsed = Math.max(longest.elapsed, ((own / all) * dur) / 1000);
      longest.any = Math.max(longest.any, tdur / 1000);
    }
  }
  if (longest.own === 0) {
    throw new Error("No task holds a sample of Pitstop's code.");
  }
  return longest;
}

async function tasksDuring(page: Page, action: () => Promise<void>): Promise<Task[]> {
  const browser = page.context().browser()!;
  const categories = ['disabled-by-default-devtools.timeline', 'blink.user_timing'];
  await browser.startTracing(page.mainFrame().page(), { categories });
  await page.evaluate(() => void performance.mark('main thread'));
  await action();
  const events: any[] = JSON.parse(String(await browser.stopTracing())).traceEvents;
  const main = events.find(({ name }) => name === 'main thread');
  return events
    .filter(({ name, pid, tid }) => name === 'RunTask' && pid === main.pid && tid === main.tid)
    .filter(({ tdur }) => tdur > 0)
    .sort((a, b) => a.ts - b.ts);
}

/** The profiler's samples, and whether each has Pitstop's code on its stack. */
async function samplesDuring(page: Page, action: () => Promise<unknown>) {
  const session = await devToolsOf(page);
  await session.send('Profiler.enable');
  await session.send('Profiler.setSamplingInterval', { interval: 250 });
  await session.send('Profiler.start');
  await action();
  const { profile } = await session.send('Profiler.stop');
  await session.detach();

  const own = new Set<number>();
  for (const { id, callFrame, children = [] } of profile.nodes) {
    if (own.has(id) || callFrame.url.includes('/jupyterlab-pitstop/')) {
      [id, ...children].forEach(each => own.add(each));
    }
  }
  let time = profile.startTime;
  return profile.samples!.map((id, index) => ({
    time: (time += profile.timeDeltas![index]!),
    isOwn: own.has(id)
  }));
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
