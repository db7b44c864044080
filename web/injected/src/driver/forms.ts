// Readies fields for the keyboard, and sets those that only a native picker could.
import { type Attempt, labelsOf, type Obstacle } from './aim';
import { encloses, focusedElement, isVisible, lineage } from './dom';
import { describe, type Described, elementFor } from './identity';
import { checkedState, isDisabled, isEditingHost, isReadOnly, roleOf } from './roles';
import { isSecret } from './secrets';

const TYPED = new Set(['text', 'email', 'number', 'password', 'search', 'tel', 'url']);
/** Fields that take no text from the keyboard, with an example of each one's format. */
const PICKED: Record<string, string | undefined> = {
  date: '2031-03-04',
  time: '13:45',
  'datetime-local': '2031-03-04T13:45',
  month: '2031-03',
  week: '2031-W10',
  color: '#ff8800',
  range: 'a number on one of its steps',
};
/** A layer over this much of the screen is a modal's backdrop, not a floating label or a tooltip. */
const BACKDROP_SHARE = 0.8;

type Field = HTMLInputElement | HTMLTextAreaElement;

export function unsuited(reason: string): { obstacle: Obstacle } {
  return { obstacle: { kind: 'unsuited', reason } };
}

function isField(element: Element): element is Field {
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
}

/** A label stands for its control, and a wrapper for the one control in it. */
export function controlOf(element: Element, selector: string): Element {
  if (element.matches(selector) || (element instanceof HTMLElement && element.isContentEditable)) return element;
  const labelled = element.closest('label')?.control;
  const inside = [...(element.shadowRoot ?? element).querySelectorAll(selector)].filter(isVisible);
  return labelled ?? (inside.length === 1 ? (inside[0] as Element) : element);
}

function backdropOver(element: Element): Element | undefined {
  const modal = document.querySelector(':modal');
  if (modal && !lineage(element).some(part => part.matches(':modal'))) return modal;
  const { x, y, width, height } = element.getBoundingClientRect();
  for (const layer of document.elementsFromPoint(x + width / 2, y + height / 2)) {
    if (encloses(layer, element)) return undefined;
    const rect = layer.getBoundingClientRect();
    if (rect.width * rect.height >= BACKDROP_SHARE * innerWidth * innerHeight) return layer;
  }
  return undefined;
}

export function obstacleTo(control: Element): Obstacle | undefined {
  if (![control, ...labelsOf(control)].some(isVisible)) return { kind: 'hidden' };
  if (isDisabled(control)) return { kind: 'disabled' };
  if (isReadOnly(control)) return { kind: 'readOnly' };
  control.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const backdrop = backdropOver(control);
  return backdrop && { kind: 'covered', by: describe(backdrop) };
}

export function announceChange(control: Element): void {
  control.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  control.dispatchEvent(new Event('change', { bubbles: true }));
}

function pick(input: HTMLInputElement, text: string, example: string): Obstacle | undefined {
  const wanted = input.type === 'color' ? text.trim().toLowerCase() : text.trim();
  const trial = input.cloneNode() as HTMLInputElement;
  trial.value = wanted;
  const accepted =
    input.type === 'range'
      ? wanted !== '' && Number(trial.value) === Number(wanted)
      : input.type === 'color'
        ? trial.value === wanted
        : trial.value !== '' || wanted === '';
  if (!accepted) return { kind: 'unsuited', reason: `is a ${input.type} field, which takes ${example}` };
  input.focus();
  input.value = wanted;
  announceChange(input);
  return undefined;
}

function placeCaret(editable: HTMLElement, replace: boolean): void {
  if (isField(editable)) {
    editable.select();
    // Email and number fields have no selection range, but the document's selection moves in them too.
    if (!replace) getSelection()?.modify('move', 'forward', 'documentboundary');
    return;
  }
  getSelection()?.selectAllChildren(editable);
  if (!replace) getSelection()?.collapseToEnd();
}

export interface Typing {
  readonly element: Described;
  readonly secret: boolean;
  /** The value is in already, and no keys are needed. */
  readonly picked: boolean;
  readonly wasEmpty: boolean;
  /** A scripted field, such as a date's segment, which listens for keys. */
  readonly keysOnly: boolean;
}

interface Typed {
  readonly field: HTMLElement;
  readonly text: string;
  readonly replace: boolean;
  readonly byKeys: boolean;
}

let typed: Typed[] = [];

/** Focuses the field and places the caret or, where only a picker could set it, sets it. */
export function readyField(id: number, text: string, replace: boolean, byKeys: boolean): Attempt<Typing> {
  const field = controlOf(elementFor(id), 'input:not([type=hidden]), textarea, [contenteditable]');
  const type = field instanceof HTMLInputElement ? field.type : 'text';
  const example = PICKED[type];
  const segment = /^(textbox|spinbutton|combobox|searchbox)$/.test(roleOf(field)) && field.hasAttribute('tabindex');
  if (field instanceof HTMLSelectElement) return unsuited('is a <select>: use browser_select_option');
  if (
    !(field instanceof HTMLElement) ||
    !(isField(field) || field.isContentEditable || segment) ||
    !(example ?? TYPED.has(type))
  )
    return unsuited('does not take text');
  if (type === 'number' && Number.isNaN(Number(text))) return unsuited('takes only a number');
  const obstacle = obstacleTo(field) ?? (example ? pick(field as HTMLInputElement, text, example) : undefined);
  if (obstacle) return { obstacle };

  if (!example) {
    const host = isField(field) ? field : (lineage(field).find(isEditingHost) ?? field);
    (host as HTMLElement).focus();
    if (focusedElement() !== host) return { obstacle: { kind: 'unfocusable' } };
    placeCaret(field, replace);
  }
  const wasEmpty = (isField(field) ? field.value : field.textContent) === '';
  const keysOnly = !isField(field) && (!field.isContentEditable || roleOf(field) === 'spinbutton');
  typed = typed.filter(earlier => earlier.field !== field);
  if (!example && roleOf(field) !== 'spinbutton') typed.push({ field, text, replace, byKeys });
  return {
    ready: { element: describe(field), secret: isSecret(field), picked: example !== undefined, wasEmpty, keysOnly },
  };
}

/** Give or take case, and what a mask adds. A sign or a decimal point must stay. */
function holds({ field, text, replace }: Typed): boolean {
  const value = isField(field) ? field.value : field.innerText;
  const ignored = /^-?\d*[.,]?\d*$/.test(text) && /[-.,]/.test(text) ? /[^\d.,-]/g : /[^\p{L}\p{N}]/gu;
  const [held, wanted] = [value, text].map(words => words.replace(ignored, '').toLowerCase()) as [string, string];
  return replace ? held === wanted : held.endsWith(wanted);
}

/** The fields that have been typed into since the last call, and do not hold their text. */
export function untaken(): Described[] {
  // Keys follow the focus, as through the boxes of a code.
  const counts = ({ field, byKeys }: Typed): boolean => field.isConnected && (!byKeys || focusedElement() === field);
  return typed
    .splice(0)
    .filter(one => counts(one) && !holds(one))
    .map(({ field }) => describe(field));
}

/** A modal's backdrop over a frame is in the way of its fields too. */
export function frameIsOpen(ownerId: number): Attempt<null> {
  const backdrop = backdropOver(elementFor(ownerId));
  return backdrop ? { obstacle: { kind: 'covered', by: describe(backdrop) } } : { ready: null };
}

/** Null for a box that is neither ticked nor clear. */
export function isChecked(id: number): Attempt<boolean | null> {
  const box = controlOf(elementFor(id), 'input, [role=checkbox], [role=radio], [role=switch]');
  const state = checkedState(box, roleOf(box));
  return state === undefined
    ? unsuited('is not a checkbox, radio button or switch')
    : { ready: state === 'mixed' ? null : state };
}

export function takesSeveralFiles(id: number): Attempt<boolean> {
  const input = elementFor(id);
  if (!(input instanceof HTMLInputElement) || input.type !== 'file')
    return unsuited('is not a file input: click it, then upload without a target');
  return input.disabled ? { obstacle: { kind: 'disabled' } } : { ready: input.multiple };
}
