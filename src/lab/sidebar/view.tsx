import * as React from 'react';
import type { Option, Ranking } from '../../planner/plan';
import { shownStatus } from '../../planner/status';
import { Prose, useServices } from '../card/parts';
import { Controls, Outcome } from './controls';
import { FigureTable } from './figures';
import { MeasureSection, MemoryBar, MemoryDetails } from './memory';
import { OverrideFields } from './overrides';
import { RemarkText } from './remark';
import type { PlanSession } from './session';

export function PlanView({ session }: { session: PlanSession }): React.JSX.Element {
  const { trans } = useServices();
  const { ranking, kernel, error } = session.state;
  if (!ranking || error) {
    return (
      <p>
        {error ? trans.__('The code could not be read: %1', error) : trans.__('Reading the code…')}
      </p>
    );
  }
  const rows = (isForeign: boolean): React.JSX.Element[] =>
    ranking.options
      .filter(option => option.isForeign === isForeign)
      .map(option => (
        <OptionRow key={option.strategy} session={session} ranking={ranking} option={option} />
      ));
  return (
    <>
      <p className="jp-Pitstop-verdict" role="status">
        <Prose text={ranking.verdict} />
      </p>
      {kernel && (
        <p className="jp-Pitstop-quiet">
          {kernel === 'none'
            ? trans.__('There is no kernel, so its hardware and versions are unknown.')
            : trans.__('Hardware and versions will follow when the kernel is idle.')}
        </p>
      )}
      <Outcome session={session} />
      <h3>{trans.__('What Pitstop saw')}</h3>
      <dl className="jp-Pitstop-seen">
        {ranking.observations.map(({ label, ...remark }) => (
          <React.Fragment key={label + remark.text}>
            <dt>{label}</dt>
            <dd>
              <RemarkText remark={remark} />
            </dd>
          </React.Fragment>
        ))}
      </dl>
      <OverrideFields session={session} ranking={ranking} />
      <MeasureSection session={session} ranking={ranking} />
      <h3>{trans.__('Options')}</h3>
      {rows(false)}
      {ranking.options.some(({ isForeign }) => isForeign) && (
        <details>
          <summary>{trans.__('Strategies for other frameworks')}</summary>
          {rows(true)}
        </details>
      )}
    </>
  );
}

function OptionRow({
  session,
  ranking,
  option
}: {
  session: PlanSession;
  ranking: Ranking;
  option: Option;
}): React.JSX.Element {
  const { trans } = useServices();
  const { strategy, title, status, reasons, fixes } = option;
  const isOpen = session.option?.strategy === strategy;
  const statuses = {
    recommended: trans.__('recommended'),
    possible: trans.__('possible'),
    blocked: trans.__('blocked'),
    'does not fit': trans.__('does not fit')
  };
  const shown = shownStatus(option, ranking);
  const canConvert =
    strategy !== 'single' && !ranking.isDistributed && (status !== 'blocked' || fixes.length > 0);
  return (
    <section className="jp-Pitstop-option" data-strategy={strategy} aria-label={title}>
      <button
        type="button"
        className="jp-Pitstop-row"
        aria-expanded={isOpen}
        onClick={() => session.select(strategy)}
      >
        <strong>{title}</strong>
        <span className="jp-Pitstop-badge" data-status={shown}>
          {statuses[shown]}
        </span>
      </button>
      <ul>
        {reasons.slice(0, isOpen || strategy === 'horovod' ? undefined : 1).map(reason => (
          <li key={reason.text}>
            <RemarkText remark={reason} />
          </li>
        ))}
        {fixes[0] && !isOpen && (
          <li>
            <Prose text={trans.__('Way out: %1.', fixes[0].title)} />
          </li>
        )}
      </ul>
      {option.memory && <MemoryBar memory={option.memory} card={ranking.hardware.memoryBytes} />}
      {isOpen && <MemoryDetails session={session} option={option} />}
      {isOpen && canConvert && (
        <>
          <FigureTable ranking={ranking} strategy={strategy} mode={session.state.batch} />
          <Controls session={session} option={option} strategy={strategy} />
        </>
      )}
    </section>
  );
}
