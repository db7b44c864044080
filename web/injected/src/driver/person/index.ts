// The methods behind the live view.
import { forgetDrag } from '../guard';
import { shownBox, shownThroughFrame } from './boxes';
import { guardClipboard, offerPaste, takeCopied } from './clipboard';
import { chooseInMenu, holdMenu, takeMenu } from './menu';
import { cursorIn, elementIn, frameIn, hasCaret, type Spot, subjectIn, subjectText } from './subject';

export const personMethods = {
  frameIn,
  subjectIn,
  subjectText,
  cursorIn,
  hasCaret,
  forgetDrag,
  holdMenu: (spot: Spot): void => holdMenu(elementIn(spot)),
  takeMenu,
  chooseInMenu,
  guardClipboard,
  takeCopied,
  offerPaste,
  shownBox,
  shownThroughFrame,
};
