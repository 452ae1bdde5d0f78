// The browser's rows of scripts/bench. Nothing here fails on a time: each row says whether its target holds.

import { expect, galata } from '@jupyterlab/galata';
import type { Page } from '@playwright/test';
import { median, percentile, row } from '../tools/bench/report.mjs';
import { busiestTask, pageHeap, watchWasm, workerHeap } from './bench-probes';
import { test } from './notebook';

const REFUSAL = 'RNNs with stateful=True not yet supported with tf.distribute.Strategy.';
const STAND_IN =
  'import sys, unittest.mock\nsys.modules["tensorflow"] = unittest.mock.MagicMock()\nimport tensorflow as tf';
const ms = (value: number) => `${value.toFixed(1)} ms`;

/** Neither side always comes first. */
const TURNS = Array.from({ length: 30 }, (_, turn) => ((turn + 1) % 4 < 2 ? 'on' : 'off'));

test.use({ kernels: null, mockSettings: galata.DEFAULT_SETTINGS });
test.setTimeout(600_000);

function modelCells(count: number): string[] {
  return Array.from(
    { length: count },
    (_, index) =>
      `def build_${index}(units):\n    return tf.keras.Sequential([tf.keras.layers.Dense(units + ${index})])`
  );
}

function compare(work: string, on: number[], off: number[]) {
  const ratio = median(on) / median(off);
  const noise = (percentile(off, 0.75) - percentile(off, 0.25)) / median(off);
  const baseline = `${ms(median(off))}, spread ${(100 * noise).toFixed(0)}%`;
  row(
    work,
    `${ms(median(on))} (${ratio.toFixed(2)}x)`,
    baseline,
    ratio <= 1 + Math.max(0.02, noise / 2)
  );
}

/** Loads JupyterLab in a page of its own, with or without the extension, and returns how long that took. */
async function start(page: Page, isOn: boolean): Promise<number> {
  await page.addInitScript(isOn => {
    new MutationObserver((_, observer) => {
      const data = document.getElementById('jupyter-config-data');
      if (data?.nextSibling) {
        const config = JSON.parse(data.textContent!);
        config.federated_extensions = config.federated_extensions.filter(
          ({ name }: any) => isOn || name !== 'jupyterlab-pitstop'
        );
        data.textContent = JSON.stringify(config);
        observer.disconnect();
      }
    }).observe(document, { childList: true, subtree: true });
  }, isOn);
  await page.goto('/lab?reset');
  await page.waitForFunction(() => window.jupyterapp);
  const time = await page.evaluate(() => window.jupyterapp.restored.then(() => performance.now()));
  expect(await page.evaluate(() => window.jupyterapp.hasPlugin('jupyterlab-pitstop:plugin'))).toBe(
    isOn
  );
  return time;
}

test('start, and Run All', async ({ browser, notebook, baseURL }) => {
  await notebook.write(Array.from({ length: 500 }, (_, index) => `print(${index})`));
  const times = {
    start: { on: [] as number[], off: [] as number[] },
    run: { on: [] as number[], off: [] as number[] }
  };
  let [parsers, probes] = [0, 0];
  for (const side of TURNS) {
    const page = await browser.newPage({ baseURL });
    page.context().on('request', request => (parsers += Number(request.url().endsWith('.wasm'))));
    page.on('websocket', socket =>
      socket.on(
        'framesent',
        ({ payload }) => (probes += Number(payload.includes("names['probe']")))
      )
    );
    times.start[side].push(await start(page, side === 'on'));
    const time = await page.evaluate(async path => {
      const panel: any = await window.jupyterapp.commands.execute('docmanager:open', { path });
      await panel.context.ready;
      await panel.sessionContext.ready;
      await panel.sessionContext.session.kernel.info;
      const begun = performance.now();
      await window.jupyterapp.commands.execute('notebook:run-all-cells');
      const taken = performance.now() - begun;
      await panel.sessionContext.shutdown();
      return taken;
    }, notebook.path);
    times.run[side].push(time);
    await page.close();
  }
  compare("JupyterLab's start", times.start.on, times.start.off);
  compare('Run All, 500 cells', times.run.on, times.run.off);
  row(
    'the same, without ML imports',
    `${parsers} parsers, ${probes} probes`,
    'none',
    parsers + probes === 0
  );
});

test('error to card', async ({ notebook, page }) => {
  await notebook.open([STAND_IN, `raise ValueError("${REFUSAL}")`, ...modelCells(198)]);
  await notebook.run(1, 2);
  await expect(notebook.card(2)).toBeVisible();
  const samples: { frames: number; time: number }[] = [];
  for (let round = 0; round < 40; round++) {
    await notebook.command('notebook:clear-cell-output', 2);
    await expect(notebook.card(2)).toHaveCount(0);
    await page.waitForTimeout(500);
    const sample = await notebook.withPanel(async panel => {
      const { node } = panel.content.widgets[1];
      const frame = () => new Promise<number>(requestAnimationFrame);
      void window.jupyterapp.commands.execute('notebook:run-cell');
      do {
        await frame();
      } while (!node.querySelector('.jp-OutputArea-output pre'));
      const shown = performance.now();
      let frames = 0;
      for (; !node.querySelector('.jp-Pitstop-card'); frames++) {
        await frame();
      }
      return { frames, time: performance.now() - shown };
    });
    samples.push(sample);
  }
  const [frames, time] = (['frames', 'time'] as const).map(key =>
    percentile(
      samples.map(each => each[key]),
      0.95
    )
  );
  row(
    'error to card, 200 cells, 95th percentile',
    `${frames} frames, ${ms(time)}`,
    "the traceback's paint",
    frames <= 2
  );
});

const TASK_RUNS = 3;
const tasks = new Map<string, Awaited<ReturnType<typeof busiestTask>>[]>();

for (let run = 1; run <= TASK_RUNS; run++) {
  test(`tasks on the main thread, run ${run}`, async ({ notebook, page }) => {
    const measure = async (work: string, action: () => Promise<unknown>) => {
      const all = [...(tasks.get(work) ?? []), await busiestTask(page, action)];
      tasks.set(work, all);
      if (run === TASK_RUNS) {
        const [own, elapsed, any] = (['own', 'elapsed', 'any'] as const).map(key =>
          median(all.map(each => each[key]))
        );
        const time = `${ms(own)}, by the clock ${ms(elapsed)}`;
        row(`longest task: ${work}`, time, `all code: ${ms(any)}`, own <= 16);
      }
    };
    const error = `raise ValueError("${REFUSAL}" + ("\\n[" + "0.25, " * 16 + "1]") * 100_000)`;
    const stream =
      'import time\nfor step in range(20_000):\n    print("step", step, "loss 0.5")\n    step % 500 or time.sleep(0.05)';
    await measure('opening 1,000 cells', async () => {
      await notebook.open([STAND_IN, 'x = 1', error, stream, ...modelCells(996)]);
      await page.waitForTimeout(3000);
    });
    await measure('typing in them', async () => {
      await notebook.cell(2).locator('.cm-content').click();
      for (const word of '\nwith tf.distribute.MirroredStrategy().scope(): build_1(4).compile()'.split(
        ' '
      )) {
        await page.keyboard.type(`${word} `, { delay: 80 });
        await page.waitForTimeout(800);
      }
    });
    await measure('20,000 streamed lines', () => notebook.run(4));
    await notebook.command('notebook:clear-cell-output', 4);
    await measure('a 10 MB error', async () => {
      // With or without Pitstop, the reply to so large an error never reaches the page.
      await notebook.start(3);
      await expect(notebook.card(3)).toBeAttached({ timeout: 200_000 });
    });
  });
}

const pageGrowth = new Map<string, number>();

// JupyterLab's own heap grows too, so a run with Pitstop switched off comes first.
for (const enabled of [false, true]) {
  test.describe(() => {
    test.use({
      mockSettings: { ...galata.DEFAULT_SETTINGS, 'jupyterlab-pitstop:plugin': { enabled } }
    });

    test(`memory, Pitstop ${enabled ? 'on' : 'off'}`, async ({ notebook, page }) => {
      const report = async (
        work: string,
        rounds: number,
        action: (count: number) => Promise<unknown>
      ) => {
        const after = async (count: number) => {
          await action(count);
          return { page: await pageHeap(page), worker: enabled && (await workerHeap(page)) };
        };
        const [first, last] = [await after(rounds / 10), await after(rounds - rounds / 10)];
        const growth = last.page - first.page;
        if (!first.worker || !last.worker) {
          return pageGrowth.set(work, growth);
        }
        const without = pageGrowth.get(work)!;
        const [heap, wasm] = [
          last.worker.heap - first.worker.heap,
          last.worker.wasm - first.worker.wasm
        ];
        const mb = (size: number) => `${size.toFixed(1)} MB`;
        row(
          `growth: ${work}`,
          `page ${mb(growth)}, worker ${mb(heap)}, wasm ${mb(wasm)}`,
          `page, switched off: ${mb(without)}`,
          growth < without + 2 && heap < 2 && wasm === 0
        );
      };

      await watchWasm(page);
      await notebook.open([STAND_IN, '', ...modelCells(20)]);
      await notebook.run(1);
      await report('1,000 rounds of edit and run', 1000, count =>
        notebook.withPanel(
          async (panel, { count, text }) => {
            for (let round = 0; round < count; round++) {
              panel.content.activeCellIndex = 1;
              panel.content.activeCell.model.sharedModel.setSource(
                `raise ValueError("${text}")  # ${Math.random()}`
              );
              await window.jupyterapp.commands.execute('notebook:run-cell').catch(() => undefined);
            }
          },
          { count, text: REFUSAL }
        )
      );
      await page.evaluate(() => window.jupyterapp.commands.execute('docmanager:save'));
      await notebook.withPanel(panel => panel.dispose());
      await report('opening and closing 50 notebooks', 50, async count => {
        for (let round = 0; round < count; round++) {
          await page.evaluate(
            path => void window.jupyterapp.commands.execute('docmanager:open', { path }),
            notebook.path
          );
          // JupyterLab keeps more of a notebook the longer it was open, so both sides wait alike.
          await page.waitForTimeout(1200);
          await expect(notebook.card(2)).toHaveCount(Number(enabled));
          await notebook.withPanel(panel => panel.dispose());
        }
      });
    });
  });
}
