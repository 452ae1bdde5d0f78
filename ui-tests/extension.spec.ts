import { expect } from '@playwright/test';
import { on } from './hosts';
import { TRAINING } from './notebook';

const test = on('newest');

const LAUNCHER = `def launch(shards):
    if not shards:
        raise RuntimeError("empty shard list")
    print("launched")
import sys, types
sys.modules["acme"] = types.SimpleNamespace(launch=launch)`;

test('another extension registers a pitfall through the token', async ({ notebook, server }) => {
  const uninstall = server.installExample();
  await notebook.open([LAUNCHER, 'from acme import launch as start\nstart(shards=0)  # soon']);
  uninstall();
  await expect(notebook.underlines(2)).toHaveText(['start(shards=0)']);
  await notebook.run(1, 2);
  await expect(notebook.card(2)).toContainText(/acme\.no-shards[^]*Cell 2, line 2[^]*not proven/);

  await notebook.command('acme-pitfalls:toggle', 2);
  await expect(notebook.card(2)).toHaveCount(0);
  await expect(notebook.underlines(2)).toHaveCount(0);
  await notebook.command('acme-pitfalls:toggle', 2);

  await notebook.press(2, 'Apply and run');
  await expect(notebook.output(2)).toHaveText(/launched/);
  expect((await notebook.sources())[1]).toContain('start(shards=1)  # soon');

  await test.step("a change of the pitfalls keeps a dead kernel's card", async () => {
    const fatal =
      'import os, tensorflow as tf\nstrategy = tf.distribute.MirroredStrategy()\nos.kill(os.getpid(), 9)';
    await notebook.withPanel((panel, source) => {
      panel.model.cells.get(0).sharedModel.setSource(source);
      panel.model.cells.get(1).sharedModel.setSource('import acme\nacme.launch(shards=0)');
    }, fatal);
    await notebook.start(1);
    await notebook.page.getByRole('dialog').getByRole('button', { name: /ok/i }).click(TRAINING);
    await expect(notebook.card(1)).toContainText('kernel-died');
    await expect(notebook.underlines(2)).not.toHaveCount(0);
    await notebook.command('acme-pitfalls:toggle', 2);
    await expect(notebook.underlines(2)).toHaveCount(0);
    await expect(notebook.card(1)).toContainText('kernel-died');
  });
});
