import { expect } from '@jupyterlab/galata';
import { readJson, test, TRAINING } from './notebook';

test('the tour fails, is fixed and trains, on real TensorFlow and Ray', async ({ notebook }) => {
  test.setTimeout(600_000);
  await notebook.open(readJson('examples/tour.ipynb').cells);
  await notebook.run(2);

  await test.step('a plain ValueError, whose cause is in an earlier cell', async () => {
    await notebook.run(4, 5);
    await expect(notebook.output(5)).toContainText('ValueError: Stateful RNNs');
    const card = notebook.card(5);
    await expect(card.locator('.jp-Pitstop-tag')).toHaveText('tf-stateful-rnn');
    await expect(card).toContainText('Each of the 2 replicas keeps the state of 4 of the 8 rows');
    await expect(card.getByRole('button', { name: 'Cell 4, line 3' })).toBeVisible();
    await notebook.press(5, 'Apply and run');
    await notebook.expectTraining(5);
  });

  await test.step('a RayTaskError(ValueError)', async () => {
    await notebook.run(7, 8, 9);
    await expect(notebook.output(9)).toContainText('RayTaskError(ValueError)');
    const card = notebook.card(9);
    await expect(card.locator('.jp-Pitstop-tag')).toHaveText('tf-stateful-rnn');
    await expect(card.getByRole('button', { name: 'Cell 7, line 5' })).toBeVisible();
    const before = await notebook.counts();
    await notebook.press(9, 'Apply and run');
    await notebook.expectTraining(9);
    const rerun = (await notebook.counts()).flatMap((count, i) =>
      count === before[i] ? [] : i + 1
    );
    expect(rerun).toEqual([7, 9]);
  });

  await test.step("a tensor dump from two workers, judged by the kernel's Keras", async () => {
    await notebook.run(11, 12);
    const card = notebook.card(12);
    await expect(card).toHaveCount(1, TRAINING);
    await expect(card).toContainText('The dict is not the cause');
    await expect(card.locator('[data-fix$="/reduce-adapter"]')).toContainText('keeps results');
    await notebook.press(12, 'Apply and run');
    await notebook.expectTraining(12);
  });

  await test.step('an ordinary bug on a worker', async () => {
    await notebook.run(14, 15);
    await expect(notebook.cell(15).locator('.jp-Pitstop')).toHaveText(
      /^On the worker:\s*ZeroDivisionError: division by zero\s*Cell 14, line 3$/
    );
    await expect(notebook.card(15)).toHaveCount(0);
  });
});
