import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test as base } from '@jupyterlab/galata';
import type { Page } from '@playwright/test';

/** Long enough for TensorFlow to load and train on a slow machine. */
export const TRAINING = { timeout: 180_000 };

export function readJson(path: string) {
  return JSON.parse(readFileSync(join(__dirname, '..', path), 'utf8'));
}

/** One notebook in the browser. Cells count from 1, as on the cards. */
export class NotebookPage {
  constructor(
    readonly page: Page,
    readonly folder: string
  ) {}

  get path() {
    return `${this.folder}/notebook.ipynb`;
  }

  /** A notebook whose cells are sources, or objects as in an `.ipynb`. */
  contentOf(cells: (string | object)[]) {
    return {
      cells: cells.map((cell, index) => {
        const given: any = typeof cell === 'string' ? { source: cell } : cell;
        const code = given.cell_type === 'markdown' ? {} : { outputs: [], execution_count: null };
        return { cell_type: 'code', id: `cell-${index + 1}`, metadata: {}, ...code, ...given };
      }),
      metadata: { kernelspec: { name: 'python3', display_name: 'Python 3', language: 'python' } },
      nbformat: 4,
      nbformat_minor: 5
    };
  }

  async write(cells: (string | object)[]) {
    await this.page.evaluate(
      async ({ path, content }) =>
        void (await window.jupyterapp.serviceManager.contents.save(path, {
          type: 'notebook',
          format: 'json',
          content
        })),
      { path: this.path, content: this.contentOf(cells) }
    );
  }

  async open(cells: (string | object)[], kernel: 'kernel' | 'no kernel' = 'kernel') {
    await this.write(cells);
    await this.page.evaluate(
      async ({ path, hasKernel }) => {
        const panel: any = await window.jupyterapp.commands.execute('docmanager:open', {
          path,
          kernelPreference: hasKernel ? undefined : { shouldStart: false }
        });
        await panel.context.ready;
        await panel.sessionContext.ready;
        await (hasKernel ? panel.sessionContext.session.kernel.info : undefined);
        await (hasKernel ? undefined : panel.sessionContext.shutdown());
      },
      { path: this.path, hasKernel: kernel === 'kernel' }
    );
  }

  cell(number: number) {
    return this.page.locator('.jp-NotebookPanel:visible .jp-Cell').nth(number - 1);
  }

  card(number: number) {
    return this.cell(number).locator('.jp-Pitstop-card');
  }

  underlines(number: number) {
    return this.cell(number).locator('.jp-Pitstop-underline');
  }

  output(number: number) {
    return this.cell(number).locator('.jp-OutputArea');
  }

  /** Presses a button of the named fix, or else of the best. */
  async press(number: number, name: string, fix?: string) {
    const fixes = this.card(number).locator(fix ? `[data-fix$="/${fix}"]` : '[data-fix]');
    await fixes.first().getByRole('button', { name, exact: true }).click();
  }

  /** Calls a function with the notebook's panel, in the page. */
  withPanel<T>(action: (panel: any, value: any) => T, value?: unknown): Promise<T> {
    return this.page.evaluate(
      `(${action})(window.jupyterapp.shell.currentWidget, ${JSON.stringify(value)})`
    );
  }

  sources() {
    return this.withPanel<string[]>(panel =>
      [...panel.model.cells].map(cell => cell.sharedModel.getSource())
    );
  }

  selection() {
    return this.page.evaluate(() => String(getSelection()));
  }

  scrollTo(number: number) {
    return this.withPanel((panel, index) => panel.content.scrollToItem(index, 'end'), number - 1);
  }

  counts() {
    return this.withPanel<(number | null)[]>(panel =>
      [...panel.model.cells].map(cell => cell.executionCount ?? null)
    );
  }

  async command(id: string, number: number) {
    await this.withPanel((panel, index) => {
      panel.content.deselectAll();
      panel.content.activeCellIndex = index;
    }, number - 1);
    await this.page.evaluate(async id => void (await window.jupyterapp.commands.execute(id)), id);
  }

  /** Runs a cell, and does not wait for its end. */
  start(number: number) {
    return this.withPanel((panel, index) => {
      panel.content.activeCellIndex = index;
      window.jupyterapp.commands.execute('notebook:run-cell').catch(() => undefined);
    }, number - 1);
  }

  async run(...numbers: number[]) {
    for (const number of numbers) {
      await this.command('notebook:run-cell', number);
    }
  }

  /** Checks that the cell prints falling losses, and that its card has gone. */
  async expectTraining(number: number) {
    await expect(this.output(number)).toContainText('Losses: [', TRAINING);
    const [, list] = /Losses: \[([^\]]+)\]/.exec(await this.output(number).innerText())!;
    const losses = list!.trim().split(/\s+/).map(Number);
    expect(losses.at(-1)).toBeLessThan(losses[0]!);
    await expect(this.card(number)).toHaveCount(0);
  }
}

/** Returns a list that fills with the errors of Pitstop's in the page's console. */
export function watchConsole(page: Page) {
  const complaints: string[] = [];
  page.on('console', message => {
    if (message.type() === 'error' && /pitstop/i.test(message.text())) {
      complaints.push(message.text());
    }
  });
  page.on('pageerror', ({ stack = '' }) => /pitstop/i.test(stack) && complaints.push(stack));
  return complaints;
}

export const test = base.extend<{ notebook: NotebookPage }>({
  notebook: async ({ page, tmpPath }, use) => {
    const complaints = watchConsole(page);
    await use(new NotebookPage(page, tmpPath));
    expect(complaints).toEqual([]);
  }
});
