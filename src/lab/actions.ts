import {
  Dialog,
  type ISessionContextDialogs,
  showDialog,
  showErrorMessage
} from '@jupyterlab/apputils';
import { isCodeCellModel } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import type { Contents } from '@jupyterlab/services';
import type { ITranslator, TranslationBundle } from '@jupyterlab/translation';
import { linesNearest, type Location } from '../core/cell';
import type { Finding, Fix } from '../core/finding';
import { applyChanges, cellById, checkChanges, indexOfCell, undoChanges } from './notebook-edits';
import type { Refusal } from './refusal';
import type { AppliedFix } from './store';
import type { Watcher } from './watcher';
import type { Mark } from './worker/analysis';

export interface Services {
  contents: Contents.IManager;
  sessionDialogs?: ISessionContextDialogs;
  translator: ITranslator;
  trans: TranslationBundle;
  openPlanner(strategy: string): void;
}

/** What a card's buttons and links do, in one view of a notebook. `cellId` is the card's cell. */
export class Actions {
  constructor(
    private readonly _panel: NotebookPanel,
    private readonly _watcher: Watcher,
    private readonly _services: Services
  ) {}

  openPlanner(strategy: string): void {
    this._services.openPlanner(strategy);
  }

  /** A cell's present number, from 1; 0 if it is gone. */
  numberOf(cellId: string): number {
    return indexOfCell(this._panel.context.model, cellId) + 1;
  }

  apply(cellId: string, finding: Finding, fix: Fix): boolean {
    if (!this._canApply(cellId, finding, fix)) {
      return false;
    }
    const { store } = this._watcher;
    const undoItem = applyChanges(this._panel.context.model, fix.changes);
    const applied: AppliedFix = { finding, fix, undoItem, state: 'waiting' };
    store.update(cellId, {
      applied: [...store.get(cellId).applied, applied],
      opened: undefined,
      refusal: undefined
    });
    // The fixes on other cards were worked out on the old text.
    this._watcher.refresh();
    this.focusCell(cellId);
    return true;
  }

  /** Any question comes first, so that declining it leaves the notebook as it was. */
  async applyAndRun(cellId: string, finding: Finding, fix: Fix): Promise<void> {
    const cells =
      this._canApply(cellId, finding, fix) && (await this._agreeOnRun(cellId, finding, fix));
    if (cells && this.apply(cellId, finding, fix)) {
      await this._run(cells, fix.restart);
    }
  }

  async run(cellId: string, { finding, fix }: AppliedFix): Promise<void> {
    const cells = await this._agreeOnRun(cellId, finding, fix);
    if (cells) {
      await this._run(cells, fix.restart);
    }
  }

  undo(cellId: string, applied: AppliedFix): void {
    const refusal = undoChanges(this._panel.context.model, applied.fix.changes, applied.undoItem);
    this._refuse(cellId, applied.finding, refusal);
    if (!refusal) {
      this._watcher.store.updateApplied(cellId, each =>
        each.fix === applied.fix ? undefined : each
      );
      this._watcher.refresh();
      this.focusCell(cellId);
    }
  }

  /** Silences a finding in the source with a comment on its line. */
  ignoreHere(cellId: string, mark: Mark): void {
    if (this._canApply(cellId, mark, { changes: mark.ignore })) {
      applyChanges(this._panel.context.model, mark.ignore);
      this.close(cellId);
      this._watcher.refresh();
    }
  }

  /** Silences a pitfall in all of this user's notebooks. */
  async ignoreEverywhere(cellId: string, { pitfall }: Finding): Promise<void> {
    this.focusCell(cellId);
    await this._watcher.subject.preferences.ignore(pitfall).catch((error: unknown) => {
      const { trans } = this._services;
      return showErrorMessage(trans.__('The setting was not saved'), String(error));
    });
  }

  async report(cellId: string): Promise<void> {
    const { offerReport } = await import('./report');
    await offerReport(this._watcher.subject, cellId, this._services.trans);
  }

  close(cellId: string): void {
    this._watcher.store.update(cellId, { opened: undefined, refusal: undefined });
    this.focusCell(cellId);
  }

  /** Hands the keys back to the notebook, as when the clicked button is about to go. */
  focusCell(cellId: string): void {
    this._panel.content.widgets[this.numberOf(cellId) - 1]?.node.focus({ preventScroll: true });
  }

  /** Selects the offending code, wherever edits have moved its line since. */
  async reveal({ cellId, line, column, length, code }: Location): Promise<void> {
    const notebook = this._panel.content;
    const index = this.numberOf(cellId) - 1;
    const cell = notebook.widgets[index];
    if (!cell) {
      return;
    }
    notebook.deselectAll();
    notebook.activeCellIndex = index;
    cell.inputHidden = false;
    await notebook.scrollToItem(index);
    await cell.ready;
    const editor = cell.isDisposed ? null : cell.editor;
    if (!editor) {
      return;
    }
    const [found] = linesNearest(cell.model.sharedModel.getSource(), code.trim(), line);
    const row = Math.min(found ?? line, editor.lineCount) - 1;
    const isSame = editor.getLine(row) === code;
    const start = { line: row, column: isSame ? column - 1 : 0 };
    const end = { line: row, column: isSame ? start.column + length : 0 };
    notebook.mode = 'edit';
    editor.focus();
    editor.setSelection({ start, end });
    editor.revealPosition(start);
  }

  private _canApply(cellId: string, finding: Finding, fix: Pick<Fix, 'changes'>): boolean {
    const refusal = checkChanges(this._panel.context.model, fix.changes);
    this._refuse(cellId, finding, refusal);
    if (refusal?.kind === 'changed' || refusal?.kind === 'deleted') {
      this._watcher.refresh();
    }
    return !refusal;
  }

  private _refuse(cellId: string, { pitfall }: Finding, reason: Refusal | undefined): void {
    this._watcher.store.update(cellId, { refusal: reason && { pitfall, reason } });
  }

  /** The cells to run. The user is asked if that takes a restart, or more cells than the card names. */
  private async _agreeOnRun(
    cellId: string,
    finding: Finding,
    fix: Fix
  ): Promise<string[] | undefined> {
    if (!this._panel.sessionContext.session?.kernel) {
      this._refuse(cellId, finding, { kind: 'no-kernel' });
      return undefined;
    }
    const { runs } = this._watcher.subject;
    const named = new Set(fix.rerun.map(each => each.cellId));
    const isCold = !this._hasRunInKernel(cellId);
    const cells = [...this._panel.context.model.cells]
      .slice(0, this.numberOf(cellId))
      .filter(isCodeCellModel)
      .map(cell => cell.id)
      .filter(id => fix.restart || named.has(id) || (isCold && !runs.hasRun(id)));
    if (!fix.restart && cells.every(id => named.has(id))) {
      return cells;
    }
    const { trans } = this._services;
    const last = this.numberOf(cellId);
    const { button } = await showDialog({
      title: fix.restart ? trans.__('Restart the kernel?') : trans.__('Run the cells above too?'),
      body: fix.restart
        ? trans.__(
            'This fix needs a new kernel. All variables will be lost, and cells 1 to %1 will run.',
            last
          )
        : trans.__(
            'This kernel has not run the notebook down to cell %1. The cells that it lacks will run first.',
            last
          ),
      buttons: [
        Dialog.cancelButton(),
        fix.restart
          ? Dialog.warnButton({ label: trans.__('Restart and run') })
          : Dialog.okButton({ label: trans.__('Run') })
      ]
    });
    return button.accept ? cells : undefined;
  }

  /** After the page was loaded again, only the kernel's own count tells. */
  private _hasRunInKernel(cellId: string): boolean {
    const { runs, probe } = this._watcher.subject;
    const cell = cellById(this._panel.context.model, cellId);
    const count = cell && isCodeCellModel(cell) ? cell.executionCount : null;
    return (
      runs.hasRun(cellId) ||
      (!runs.isKernelNew && Number(probe.last?.nextExecutionCount) > (count ?? Infinity))
    );
  }

  /** Runs cells one by one, as JupyterLab 4.0 allows, and stops at the first that fails. */
  private async _run(cellIds: readonly string[], restart: boolean): Promise<void> {
    const { content: notebook, sessionContext } = this._panel;
    const { sessionDialogs, translator, trans } = this._services;
    try {
      await (restart ? sessionContext.restartKernel() : undefined);
    } catch (error) {
      return showErrorMessage(trans.__('The kernel did not restart'), String(error));
    }
    for (const cellId of cellIds) {
      if (this._panel.isDisposed || this.numberOf(cellId) === 0) {
        return;
      }
      notebook.deselectAll();
      notebook.activeCellIndex = this.numberOf(cellId) - 1;
      if (!(await NotebookActions.run(notebook, sessionContext, sessionDialogs, translator))) {
        return;
      }
    }
  }
}
