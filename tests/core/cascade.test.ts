import { traceback, verdictOf } from '../support/tester';

const on = (rank: number, lines: string, stream = 'stderr') =>
  lines.replace(/^/gm, `[1,${rank}]<${stream}>:`);
const raised = (exception: string, line = 7) => traceback([`job.py:${line}:train`], exception);
const steps = (count: number) =>
  Array.from({ length: count }, (_, step) => `step ${step} loss 0.5`).join('\n');

const BUG = raised("KeyError: 'rate'");
const HANDLED = raised('OSError: the store is busy', 3);
const SHUT_DOWN = raised('UnknownError: Horovod has been shut down. This was caused by…', 9);
const PEER_GONE = raised('RuntimeError: [pair.cc:553] Connection closed by peer [::1]:7', 9);
const PITFALL = raised('RuntimeError: Collective ops must be configured at program startup');
const OTHER_PITFALL = raised('ValueError: Horovod has not been initialized; use hvd.init().');
const NOTICE =
  'W auto_shard.cc:776] AUTO sharding policy will apply DATA sharding policy as it failed to apply FILE sharding policy';

function told(...parts: string[]) {
  const { findings, unwrapped } = verdictOf({ output: parts.join('\n') });
  return {
    tags: findings.map(finding => finding.pitfall),
    bug: unwrapped?.evidence,
    cascade: (unwrapped ?? findings[0])?.cascade.map(line => line.split(':')[0])
  };
}

describe('a symptom', () => {
  it.each([
    ['after it', [on(1, BUG), on(0, SHUT_DOWN), on(2, SHUT_DOWN)]],
    ['before it', [on(0, SHUT_DOWN), on(1, BUG)]],
    ['with no prefixes', [BUG, SHUT_DOWN]],
    ['with no prefixes, before it', [SHUT_DOWN, BUG]],
    [
      'that its own rank logs too',
      [on(1, BUG), on(1, 'W op.cc:1] Horovod has been shut down.'), on(0, SHUT_DOWN)]
    ],
    ['and its last progress bar', [on(1, BUG), on(1, ' 10%|#  | 1/10 [00:01]'), on(0, SHUT_DOWN)]]
  ])("is folded under another rank's bug: %s", (_, parts) => {
    expect(told(...parts)).toEqual({
      tags: [],
      bug: "KeyError: 'rate'",
      cascade: ['UnknownError']
    });
  });

  it("is folded under another rank's pitfall", () => {
    expect(told(on(0, SHUT_DOWN), on(1, PITFALL))).toEqual({
      tags: ['tf-collective-ops-startup'],
      cascade: ['UnknownError']
    });
  });

  it('is the finding where no rank has a fault', () => {
    expect(told(on(0, SHUT_DOWN), on(1, raised('KeyboardInterrupt')))).toEqual({
      tags: ['horovod-rank-exited'],
      cascade: []
    });
  });

  it('is folded, and shown only for want of a cause, where a peer is gone', () => {
    expect(told(on(0, PEER_GONE), on(1, BUG))).toEqual({
      tags: [],
      bug: "KeyError: 'rate'",
      cascade: ['RuntimeError']
    });
    expect(told(on(0, PEER_GONE)).bug).toContain('Connection closed by peer');
  });
});

describe('the order', () => {
  it('is that of the log among faults', () => {
    const tags = ['horovod-not-initialized', 'tf-collective-ops-startup'];
    expect(told(on(1, OTHER_PITFALL), on(0, PITFALL)).tags).toEqual(tags);
    expect(told(on(0, PITFALL), on(1, OTHER_PITFALL)).tags).toEqual(tags.reverse());
    expect(told(on(1, BUG), on(0, HANDLED)).bug).toBe("KeyError: 'rate'");
  });

  it('never has a notice before an error, or in its place', () => {
    expect(told(on(0, NOTICE), on(0, PITFALL)).tags).toEqual([
      'tf-collective-ops-startup',
      'tf-autoshard-fallback'
    ]);
    expect(told(on(0, NOTICE), on(0, SHUT_DOWN)).tags[0]).toBe('horovod-rank-exited');
    expect(told(on(0, BUG), on(0, NOTICE.replace(/^.*\] /, ''))).bug).toBe("KeyError: 'rate'");
  });

  it('finds the one traceback among many harmless lines that name an error', () => {
    const retries = (from: number) =>
      Array.from({ length: 500 }, (_, index) =>
        on(index % 8, `TimeoutError: shard ${(from + index).toString(26).replace(/\d/g, 'z')}`)
      );
    expect(told(...retries(0), on(9, BUG), ...retries(500)).bug).toBe("KeyError: 'rate'");
  });
});

describe('a handled exception', () => {
  it.each([
    ['went on training', [on(1, HANDLED), on(1, steps(3), 'stdout'), on(0, SHUT_DOWN)]],
    ['raised the symptom too', [on(2, HANDLED), on(0, SHUT_DOWN), on(2, SHUT_DOWN)]],
    ['has no name, and went on', [HANDLED, steps(30), SHUT_DOWN]],
    ['was cleaning up', [on(0, SHUT_DOWN), on(1, traceback(['a.py:1:__del__'], 'TypeError: x'))]]
  ])('does not explain a symptom if its rank %s', (_, parts) => {
    expect(told(...parts)).toEqual({ tags: ['horovod-rank-exited'], cascade: [] });
  });

  it('is not shown in a job that went on', () => {
    expect(told(on(1, HANDLED), on(1, steps(3)))).toEqual({ tags: [] });
    expect(told(on(1, 'TimeoutError: trying again'))).toEqual({ tags: [] });
  });

  it("is not shown where it is Ray's own", () => {
    const frames = ['lib/ray/train/client.py:58:send_request', 'python/ray/_raylet.pyx:3:get'];
    const retried = traceback(frames, 'ray.exceptions.GetTimeoutError: Get timed out');
    expect(told(retried.replace(/^/gm, '(TrainController pid=7) '))).toEqual({ tags: [] });
  });

  it('gives way to a later bug, also among the steps of other ranks', () => {
    const others = Array.from({ length: 200 }, (_, index) => on(index % 64, 'INFO step 5'));
    expect(told(on(1, HANDLED), ...others, on(2, BUG)).bug).toBe("KeyError: 'rate'");
  });

  it('is the cause when it comes again and ends its rank', () => {
    expect(told(on(1, HANDLED), on(1, steps(3)), on(1, HANDLED), on(0, SHUT_DOWN)).bug).toBe(
      'OSError: the store is busy'
    );
  });

  it('hides no bug by being a pitfall', () => {
    expect(told(on(1, PITFALL), on(1, steps(3)), on(2, BUG), on(0, SHUT_DOWN))).toEqual({
      tags: ['tf-collective-ops-startup'],
      bug: "KeyError: 'rate'",
      cascade: ['UnknownError']
    });
  });
});
