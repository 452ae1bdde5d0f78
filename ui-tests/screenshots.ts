// Makes the pictures in docs/images from a real run of the tour: `scripts/screenshots`.

import { join } from 'node:path';
import { expect } from '@jupyterlab/galata';
import { readJson, test, TRAINING } from './notebook';

test.use({ viewport: { width: 1180, height: 1100 }, deviceScaleFactor: 1.5 });

test('a card under a Ray error, light and dark', async ({ notebook, page }) => {
  test.setTimeout(300_000);
  await page.sidebar.close('left');
  await notebook.open(readJson('examples/tour.ipynb').cells);
  await notebook.run(2, 7, 8, 9);
  const card = notebook.card(9);
  await expect(card).toBeVisible(TRAINING);
  // The traceback's paths are those of the machine that takes the picture.
  await notebook.output(9).evaluate(output => {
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
    const [cell, box] = [(await notebook.cell(9).boundingBox())!, (await card.boundingBox())!];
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
