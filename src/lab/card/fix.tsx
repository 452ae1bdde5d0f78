import * as React from 'react';
import { type Finding, type Fix, isProven } from '../../core/finding';
import { Diff } from './diff';
import { describeRun, Prose, useServices } from './parts';

/** One fix: what it does to results, its cost, its diff and its buttons. The best one's diff is open. */
export function FixRow({
  finding,
  fix,
  isBest
}: {
  finding: Finding;
  fix: Fix;
  isBest: boolean;
}): React.JSX.Element {
  const services = useServices();
  const { cellId, actions, trans } = services;
  const proof = isProven(fix)
    ? trans.__('Proven on CPU with %1.', fix.provenOn.join('; '))
    : trans.__('This rewrite has not been run on the real framework in this form.');
  return (
    <div
      className="jp-Pitstop-fix"
      role="group"
      aria-label={fix.title.replace(/`/g, '')}
      data-fix={fix.id}
    >
      <div className="jp-Pitstop-row">
        <strong>
          <Prose text={fix.title} />
        </strong>
        <span className="jp-Pitstop-badge" data-effect={fix.effect}>
          {fix.effect === 'keeps-results' ? trans.__('keeps results') : trans.__('changes results')}
        </span>
        {fix.restart && <span className="jp-Pitstop-badge">{trans.__('needs a restart')}</span>}
        <span className="jp-Pitstop-badge" title={proof}>
          {isProven(fix) ? trans.__('proven on CPU') : trans.__('not proven %1', fix.untried ?? '')}
        </span>
        <span className="jp-Pitstop-buttons">
          <button
            type="button"
            className="jp-Pitstop-button"
            onClick={() => actions.apply(cellId, finding, fix)}
          >
            {trans.__('Apply')}
          </button>
          <button
            type="button"
            className={isBest ? 'jp-Pitstop-button jp-Pitstop-primary' : 'jp-Pitstop-button'}
            title={describeRun(fix, services)}
            onClick={() => void actions.applyAndRun(cellId, finding, fix)}
          >
            {trans.__('Apply and run')}
          </button>
        </span>
      </div>
      <details open={isBest}>
        <summary className="jp-Pitstop-quiet">
          <Prose text={trans.__('Cost: %1', fix.cost)} />{' '}
          <span className="jp-Pitstop-link">{trans.__('Diff')}</span>
        </summary>
        {fix.changes.map(change => (
          <Diff key={change.cellId} change={change} />
        ))}
      </details>
    </div>
  );
}
