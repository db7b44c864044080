// A screencast does not draw the popup of a `<select>`. So it is kept shut, and the viewer draws its options.
import { squeeze } from '../dom';
import { announceChange } from '../forms';
import type { Box } from '../aim';
import { onScreen } from './boxes';

const MOST_OPTIONS = 5000;
const LONGEST_LABEL = 200;

/** Matches `Menu` in crates/page/src/person/subject.rs. */
interface Menu {
  readonly anchor: Box;
  readonly options: { index: number; label: string; group: string; disabled: boolean; selected: boolean }[];
}

let listening: AbortController | undefined;
let opened: { select: HTMLSelectElement; options: HTMLOptionElement[] } | undefined;

export function isMenu(element: Element | null): element is HTMLSelectElement {
  return (
    element instanceof HTMLSelectElement &&
    !element.multiple &&
    element.size <= 1 &&
    !element.matches(':disabled') &&
    getComputedStyle(element, '::picker(select)').appearance !== 'base-select'
  );
}

function opensPopup(event: Event): boolean {
  if (!(event instanceof KeyboardEvent)) return (event as MouseEvent).button === 0;
  const isArrow = event.key === 'ArrowDown' || event.key === 'ArrowUp';
  return (
    [' ', 'Enter', 'F4'].includes(event.key) || (isArrow && (event.altKey || navigator.userAgent.includes('Mac OS')))
  );
}

/** Until `takeMenu`, whatever would open the popup is only noted. */
export function holdMenu(select: Element | null): void {
  listening?.abort();
  listening = new AbortController();
  opened = undefined;
  if (!isMenu(select)) return;
  const hold = (event: Event): void => {
    if (event.defaultPrevented || !opensPopup(event)) return;
    event.preventDefault();
    select.focus();
    opened = { select, options: [] };
  };
  for (const type of ['mousedown', 'keydown']) select.addEventListener(type, hold, { signal: listening.signal });
}

export function takeMenu(): Menu | null {
  listening?.abort();
  if (!opened) return null;
  opened.options = [...opened.select.options]
    .filter(option => getComputedStyle(option).display !== 'none')
    .slice(0, MOST_OPTIONS);
  const shorten = (label: string): string => squeeze(label).slice(0, LONGEST_LABEL);
  return {
    anchor: onScreen(opened.select.getBoundingClientRect()),
    options: opened.options.map((option, index) => ({
      index,
      label: shorten(option.label),
      group: shorten(option.closest('optgroup')?.label ?? ''),
      disabled: option.matches(':disabled'),
      selected: option.selected,
    })),
  };
}

/** False if the page has taken the option away since. */
export function chooseInMenu(index: number): boolean {
  const option = opened?.options[index];
  if (!opened?.select.isConnected || !option || !opened.select.contains(option) || option.matches(':disabled'))
    return false;
  if (!option.selected) {
    option.selected = true;
    announceChange(opened.select);
  }
  return true;
}
