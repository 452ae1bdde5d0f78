// Makes the pictures in docs/images from a real run of the tour: `scripts/screenshots`.

import { join } from 'node:path';
import { expect } from '@jupyterlab/galata';
import { readJson, test, TRAINING } from './notebook';

test.use({ viewport: { width: 1180, height: 1100 }, deviceScaleFactor: 1.5 });

test('a card under a Ray error, light and dark', async ({ notebook, page }) => {
  test.setTimeout(300_000);
  await page.sidebar.close('left');
  await notebook.open(readJson('examples/tour.ipynb').cells);
  await notebook.run(2, 4, 5, 6);
  const card = notebook.card(6);
  await expect(card).toBeVisible(TRAINING);
  // The traceback's paths are those of the machine that takes the picture.
  await notebook.output(6).evaluate(output => {
    const texts = document.createTreeWalker(output, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      texts.currentNode.nodeValue = texts.currentNode.nodeValue!.replace(
        /[^\s"]*\/\.venv\//g,
        '.venv/'
      );
    }
  });

  for (const theme of ['light', 'dark']) {
    await (theme === 'light' ? page.theme.setLightTheme() : page.theme.setDarkTheme());
    await card.evaluate(node => node.scrollIntoView({ block: 'center' }));
    const [cell, box] = [(await notebook.cell(6).boundingBox())!, (await card.boundingBox())!];
    await page.screenshot({
      path: join(__dirname, `../docs/images/card-${theme}.png`),
      clip: {
        x: box.x - 12,
        y: box.y - 226,
        width: cell.x + cell.width - box.x + 16,
        height: box.height + 238
      }
    });
  }
});

test('an underline, its card and the list of findings', async ({ notebook, page }) => {
  await page.sidebar.close('left');
  await page.setViewportSize({ width: 1180, height: 720 });
  const { cells } = readJson('examples/tour.ipynb');
  await notebook.open([
    'import tensorflow as tf\nimport tf_keras\nstrategy = tf.distribute.MirroredStrategy()',
    cells[7]
  ]);
  await notebook.command('jupyterlab-pitstop:open-planner', 1);
  await notebook.underlines(2).first().click();
  await notebook.card(2).evaluate(node => node.scrollIntoView({ block: 'end' }));
  await page.screenshot({ path: join(__dirname, '../docs/images/underline-light.png') });
});

test('the planner, light and dark', async ({ notebook, page }) => {
  await page.sidebar.close('left');
  await notebook.open([
    'import keras',
    'train = keras.utils.image_dataset_from_directory("imagenet/train", image_size=(224, 224), batch_size=256)',
    'model = keras.applications.ResNet50(weights=None)\nmodel.compile(keras.optimizers.SGD(0.1, momentum=0.9), "sparse_categorical_crossentropy")',
    'history = model.fit(train, epochs=90)'
  ]);
  await page.evaluate(
    async () => void (await window.jupyterapp.commands.execute('jupyterlab-pitstop:open-planner'))
  );
  const sidebar = page.getByRole('region', { name: 'Pitstop planner' });
  await expect(sidebar).toContainText('Keras 3');
  await sidebar.getByText('Plan for other hardware').click();
  await sidebar.getByLabel('GPUs a node').fill('4');
  await sidebar.getByLabel('GiB a GPU').fill('16');
  await sidebar.getByText('Plan for other hardware').click();
  await expect(sidebar).toContainText('of 16 GiB');
  await page.setViewportSize({ width: 1180, height: 1300 });
  await sidebar.screenshot({ path: join(__dirname, '../docs/images/planner-light.png') });
  await page.theme.setDarkTheme();
  await sidebar.getByRole('button', { name: 'Convert…' }).click();
  await expect(page.getByRole('dialog')).toBeVisible();
  await page.screenshot({
    path: join(__dirname, '../docs/images/convert-dark.png'),
    clip: { x: 0, y: 380, width: 1180, height: 560 }
  });
});
