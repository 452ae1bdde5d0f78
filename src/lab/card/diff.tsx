import * as React from 'react';
import { hunksOf } from '../../core/edits/diff';
import type { CellChange } from '../../core/edits/edit';
import { useServices } from './parts';

export function Diff({ change }: { change: CellChange }): React.JSX.Element {
  const { actions, trans } = useServices();
  const cell = actions.numberOf(change.cellId) || change.cell;
  return (
    <div className="jp-Pitstop-diff">
      {hunksOf(change, 0).map(({ oldStart, lines }) => (
        <React.Fragment key={oldStart}>
          <span className="jp-Pitstop-quiet">
            {change.follows ? trans.__('new cell') : trans.__('cell %1:%2', cell, oldStart)}
          </span>
          <pre>
            {lines
              .filter(line => line.slice(1).trim())
              .map((line, index) =>
                line.startsWith('+') ? <ins key={index}>{line}</ins> : <del key={index}>{line}</del>
              )}
          </pre>
        </React.Fragment>
      ))}
    </div>
  );
}
