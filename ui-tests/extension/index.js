import { IPitstop } from 'jupyterlab-pitstop';

const pitfall = {
  id: 'acme.no-shards',
  title: 'The job has no shards',
  severity: 'error',
  cause: '`launch` was asked for no shards, so it has no worker to start.',
  explanation: 'The launcher starts one worker for each shard.',
  steps: ['Pass a `shards` of 1 or more.'],
  message: { text: 'empty shard list' },
  call: {
    name: 'acme.launch',
    keyword: 'shards',
    value: 0,
    fixes: [
      {
        name: 'one-shard',
        title: 'Use one shard',
        cost: 'The job runs on one worker.',
        effect: 'keeps-results',
        code: '1'
      }
    ]
  }
};

export default {
  id: 'acme-pitfalls:plugin',
  description: "Tells Pitstop of a launcher's pitfall.",
  autoStart: true,
  requires: [IPitstop],
  activate(app, pitstop) {
    let registration = pitstop.register(pitfall);
    app.commands.addCommand('acme-pitfalls:toggle', {
      label: "Toggle the Launcher's Pitfall",
      execute() {
        if (registration.isDisposed) {
          registration = pitstop.register(pitfall);
        } else {
          registration.dispose();
        }
      }
    });
  }
};
