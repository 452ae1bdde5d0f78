/** The Web Worker in which all analysis runs, so that none of it can hold up the page. */

import { expose } from 'comlink';
import { Analysis } from './analysis';

expose(Analysis);
