// Runs in the page's own world at document start, so that Rust can ask when an action's work is over.
import { callbacksRun } from '../signals';
import { followHistory } from './history';
import { announceClickListeners } from './listeners';
import { followMessages } from './messages';
import { defineProperty, listen } from './natives';
import { followRequests } from './requests';
import { followTimers } from './timers';
import { beginAction, linger, pendingLabels, resumeForInput, settled } from './work';

const NAME = '__onebrowserWork';
const INPUT_EVENTS = [
  'pointermove',
  'pointerdown',
  'pointerup',
  'keydown',
  'keyup',
  'beforeinput',
  'input',
  'wheel',
  'dragover',
  'drop',
];

if (!(NAME in window) && callbacksRun()) {
  for (const type of INPUT_EVENTS) listen(window, type, event => event.isTrusted && resumeForInput());
  listen(window, 'load', event => {
    if (event.target !== document) return;
    resumeForInput();
    linger();
  });
  followTimers();
  followRequests();
  followMessages();
  followHistory();
  announceClickListeners();
  defineProperty(window, NAME, { value: Object.freeze({ beginAction, settled, pendingLabels }) });
}
