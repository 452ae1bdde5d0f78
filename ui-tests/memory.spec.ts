// Measuring and the ways out, on real PyTorch. The tour has those of a Trainer.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, galata } from '@jupyterlab/galata';
import type { Page } from '@playwright/test';
import { openSidebar } from './editor';
import { test, TRAINING } from './notebook';

test.skip(
  !existsSync(join(__dirname, '../.stacks/raytorch/recipe.json')),
  'the stack raytorch is not installed'
);
test.use({ kernels: null, sessions: null, mockSettings: galata.DEFAULT_SETTINGS });
test.afterEach(({ page }) =>
  page.evaluate(() => window.jupyterapp.serviceManager.sessions.shutdownAll())
);

const training = (width: number) => [
  'import torch\nfrom torch import nn\nfrom torch.utils.data import DataLoader, TensorDataset',
  `torch.manual_seed(0)\nwidth = ${width}\n` +
    'net = nn.Sequential(nn.Linear(width, width), nn.Linear(width, width), nn.Linear(width, width), nn.Linear(width, width))\n' +
    'opt = torch.optim.AdamW(net.parameters(), lr=0.01)\n' +
    'loader = DataLoader(TensorDataset(torch.randn(16, width), torch.randn(16, width)), batch_size=4)',
  'for x, y in loader:\n    opt.zero_grad()\n    nn.functional.mse_loss(net(x), y).backward()\n    opt.step()',
  'print(f"sum {net[0].weight.sum().item():.4f}")'
];

async function planForTwoGpus(page: Page, gib: number) {
  const { node } = await openSidebar(page);
  await node.getByText('Plan for other hardware').click();
  await node.getByLabel('GPUs a node').fill('2');
  await node.getByLabel('GiB a GPU').fill(String(gib));
  const answer = (name: string) => page.getByRole('dialog').getByRole('button', { name }).click();
  await node.getByRole('button', { name: 'Measure…' }).click();
  await answer('Measure');
  const option = (name: string) => node.getByRole('region', { name, exact: true });
  await expect(option('One device')).toContainText('(traced)', TRAINING);
  return { verdict: node.locator('.jp-Pitstop-verdict'), option, answer };
}

test('a model that does not fit is sharded, and trains as on one device', async ({
  notebook,
  page
}) => {
  test.setTimeout(300_000);
  await notebook.open(training(16384));
  await notebook.withPanel(async panel => {
    await (
      await panel.sessionContext.changeKernel({ name: 'torch' })
    ).info;
  });
  const { verdict, option, answer } = await planForTwoGpus(page, 20);
  await expect(verdict).toContainText('Use FSDP');
  await expect(option('DDP')).toContainText('It does not fit.');
  await option('DDP').getByRole('button', { expanded: false }).click();
  await option('DDP')
    .getByRole('button', { name: /^Apply: Sharding over 2 GPUs/ })
    .click();
  await answer('Apply');
  await expect(verdict).toContainText('done already');

  // The CPUs train a small one, and then the same without the conversion.
  await notebook.withPanel((panel, plain) => {
    const { sharedModel } = panel.model;
    for (const cell of sharedModel.cells) {
      cell.setSource(cell.getSource().replace('width = 16384', 'width = 8'));
    }
    sharedModel.addCell({ cell_type: 'code', source: plain });
  }, training(8).join('\n'));
  const last = (await notebook.sources()).length;
  await notebook.command('notebook:run-all-cells', 1);
  await notebook.scrollTo(last);
  await expect(notebook.output(last)).toContainText('sum ', TRAINING);
  await expect(notebook.output(last - 1)).toHaveText(await notebook.output(last).innerText());
});

test("a script is measured in the server's default kernel", async ({ notebook, page }) => {
  test.setTimeout(300_000);
  // That one lacks PyTorch here, so another stands in for it.
  await page.route(/\/api\/sessions(?:\?|$)/, route => {
    const session = route.request().postDataJSON();
    const isDefault = session && !session.kernel.name;
    return route.continue(isDefault ? { postData: { ...session, kernel: { name: 'torch' } } } : {});
  });
  const path = `${notebook.folder}/train.py`;
  await page.contents.uploadContent(training(16384).join('\n'), 'text', path);
  await page.evaluate(
    async path => void (await window.jupyterapp.commands.execute('docmanager:open', { path })),
    path
  );
  const { option } = await planForTwoGpus(page, 80);
  await option('One device').getByRole('button', { expanded: false }).click();
  // AdamW keeps two copies of the weights' size, and its step takes a third.
  await expect(option('One device')).toContainText(/Weights\s*4 GiB[^]*Optimizer state\s*12 GiB/);

  await page.getByLabel('GiB a GPU').fill('4');
  await expect(option('One device').locator('.jp-Pitstop-row')).toHaveText(/does not fit$/);
});
