import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ISessionContextDialogs } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
// eslint-disable-next-line jupyter/prefer-lazy-imports -- It must see a notebook's first run.
import { Pitstop } from './lab/pitstop';

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyterlab-pitstop:plugin',
  description: 'Names distributed-training pitfalls under the failing cell, and fixes them.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ISettingRegistry, ISessionContextDialogs, ITranslator],
  activate: (
    _app,
    tracker: INotebookTracker,
    settingRegistry: ISettingRegistry | null,
    sessionDialogs: ISessionContextDialogs | null,
    translator: ITranslator | null
  ) => {
    const pitstop = new Pitstop(tracker, {
      sessionDialogs: sessionDialogs ?? undefined,
      translator: translator ?? nullTranslator
    });
    void pitstop.follow(settingRegistry?.load(plugin.id));
  }
};

export default plugin;
