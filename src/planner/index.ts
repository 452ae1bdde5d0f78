/** What the analysis asks of the planner. It is loaded with the first question, since a check has none. */

export { convert } from './convert/convert';
export { rankWithRefusals } from './convert/refusals';
export { measurementOf } from './measure/measure';
export { applyWay } from './memory/edits';
export { readModel } from './model/features';
export { pretrainedNames } from './model/pretrained';
export { rehearse } from './rehearsal/rehearse';
export { diagnoseRehearsal } from './rehearsal/report';
