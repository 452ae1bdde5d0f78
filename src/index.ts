import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, ISessionContextDialogs } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
// eslint-disable-next-line jupyter/prefer-lazy-imports -- It must see a notebook's first run.
import { Pitstop } from './lab/pitstop';
import { Sidebar } from './lab/planner/sidebar';

const OPEN_PLANNER = 'jupyterlab-pitstop:open-planner';

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyterlab-pitstop:plugin',
  description: 'Names distributed-training pitfalls, fixes them, and plans a strategy.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [
    ISettingRegistry,
    ISessionContextDialogs,
    ITranslator,
    ILayoutRestorer,
    ICommandPalette
  ],
  activate: (
    app,
    tracker: INotebookTracker,
    settingRegistry: ISettingRegistry | null,
    sessionDialogs: ISessionContextDialogs | null,
    translator: ITranslator | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const services = {
      sessionDialogs: sessionDialogs ?? undefined,
      translator: translator ?? nullTranslator,
      openPlanner: (strategy: string) => void app.commands.execute(OPEN_PLANNER, { strategy })
    };
    const pitstop = new Pitstop(tracker, services);
    void pitstop.follow(settingRegistry?.load(plugin.id));

    const trans = services.translator.load('jupyterlab_pitstop');
    const sidebar = new Sidebar({ app, tracker, pitstop, services });
    app.shell.add(sidebar, 'right', { rank: 500 });
    restorer?.add(sidebar, sidebar.id);
    app.commands.addCommand(OPEN_PLANNER, {
      label: trans.__('Plan Distributed Training'),
      describedBy: { args: { type: 'object', properties: { strategy: { type: 'string' } } } },
      execute: ({ strategy }) => {
        app.shell.activateById(sidebar.id);
        return sidebar.select(typeof strategy === 'string' ? strategy : undefined);
      }
    });
    palette?.addItem({ command: OPEN_PLANNER, category: trans.__('Pitstop') });
  }
};

export default plugin;
