import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, ISessionContextDialogs } from '@jupyterlab/apputils';
import { IEditorTracker } from '@jupyterlab/fileeditor';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
import { ignoreRepeatedClicks } from './lab/card/clicks';
import { addCommands, CommandIDs } from './lab/commands';
// eslint-disable-next-line jupyter/prefer-lazy-imports -- It must see each editor open.
import { Editors } from './lab/files/editors';
import { Files } from './lab/files/files';
import { Pitstop } from './lab/pitstop';
import { Sidebar } from './lab/sidebar/sidebar';
import { Preferences } from './lab/settings/preferences';
import { Registry } from './lab/settings/registry';
import { IPitstop } from './tokens';

export * from './tokens';

const plugin: JupyterFrontEndPlugin<IPitstop> = {
  id: 'jupyterlab-pitstop:plugin',
  description: 'Names distributed-training pitfalls, fixes them, and plans a strategy.',
  autoStart: true,
  provides: IPitstop,
  requires: [INotebookTracker],
  optional: [
    IEditorTracker,
    ISettingRegistry,
    ISessionContextDialogs,
    ITranslator,
    ILayoutRestorer,
    ICommandPalette
  ],
  activate: (
    app,
    tracker: INotebookTracker,
    editorTracker: IEditorTracker | null,
    settingRegistry: ISettingRegistry | null,
    sessionDialogs: ISessionContextDialogs | null,
    translator: ITranslator | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const trans = (translator ?? nullTranslator).load('jupyterlab_pitstop');
    const preferences = new Preferences(settingRegistry, plugin.id);
    const registry = new Registry();
    const editors = new Editors(app, editorTracker);
    const services = {
      manager: app.serviceManager,
      editors,
      files: new Files(app.serviceManager.contents, editors),
      preferences,
      registry,
      trans,
      sessionDialogs: sessionDialogs ?? undefined,
      translator: translator ?? nullTranslator,
      openPlanner: (strategy: string) =>
        void app.commands.execute(CommandIDs.openPlanner, { strategy })
    };
    const pitstop = new Pitstop(app.shell, tracker, editorTracker, services);
    void preferences.follow();

    const sidebar = new Sidebar({ app, pitstop, services });
    app.shell.add(sidebar, 'right', { rank: 500 });
    restorer?.add(sidebar, sidebar.id);
    addCommands({ app, tracker, pitstop, sidebar, palette, trans });
    ignoreRepeatedClicks();
    return registry;
  }
};

export default plugin;
