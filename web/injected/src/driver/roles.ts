// What one element is: its role, name, state and value.
import {
  getAriaChecked,
  getAriaDisabled,
  getAriaExpanded,
  getAriaLevel,
  getAriaPressed,
  getAriaRole,
  getAriaSelected,
  getElementAccessibleName,
} from 'ivya/utils';
import { squeeze } from './dom';
import { hideSecrets, isSecret, MASK } from './secrets';

const words = (text: string): Set<string> => new Set(text.split(' '));

export const NAMED_BY_CONTENT = words(
  'button link heading checkbox radio switch option tab menuitem menuitemcheckbox menuitemradio treeitem tooltip',
);
export const CONTROLS = words(
  'button link checkbox radio switch option tab menuitem menuitemcheckbox menuitemradio treeitem textbox searchbox combobox listbox slider spinbutton',
);
/** These add nothing for a reader who has the text. */
const PLAIN = words('none presentation strong emphasis code mark subscript superscript time insertion rowgroup');
/** Their names come from an attribute or not at all: the usual name from content would repeat the whole row. */
const NAMED_BY_AUTHOR = words('generic row cell gridcell columnheader rowheader listitem list paragraph');
const CHECKABLE = words('checkbox radio switch menuitemcheckbox menuitemradio');
const ROLES_BY_TAG: Record<string, string | undefined> = {
  iframe: 'iframe',
  frame: 'iframe',
  summary: 'button',
  s: 'deletion',
  strike: 'deletion',
  canvas: 'canvas',
  video: 'video',
  audio: 'audio',
};

export function isEditingHost(element: Element): boolean {
  if (!(element instanceof HTMLElement)) return false;
  const marked = element.hasAttribute('contenteditable') || (element === document.body && document.designMode === 'on');
  return marked && element.isContentEditable;
}

/** The commonest elements by far. The general rules are slow, as they ask each element's ancestors. */
function obviousRole(element: Element, tag: string): string | undefined {
  switch (tag) {
    case 'div':
    case 'span':
      return element.hasAttributes() && element.matches('[role], [contenteditable]') ? undefined : 'generic';
    case 'a':
      return element.matches('[href]:not([role])') ? 'link' : undefined;
    case 'button':
      return element.hasAttribute('role') ? undefined : 'button';
    case 'li':
      return element.matches(':not([role]) > :not([role])') ? 'listitem' : undefined;
    case 'tr':
      return element.matches('table:not([role]) > :not([role]) > :not([role])') ? 'row' : undefined;
    case 'td':
      return element.matches('table:not([role]) > :not([role]) > :not([role]) > :not([role])') ? 'cell' : undefined;
    default:
      return undefined;
  }
}

export function roleOf(element: Element, tag = element.localName): string {
  const obvious = obviousRole(element, tag);
  if (obvious) return obvious;
  const holdsPage =
    tag === 'object'
      ? (element as HTMLObjectElement).contentWindow
      : tag === 'embed' && element.matches('[type*=html], [src*=".htm"]');
  if (tag === 'iframe' || holdsPage) return 'iframe';
  if (element instanceof HTMLInputElement && element.type === 'file') return 'button';
  const role = getAriaRole(element) ?? ROLES_BY_TAG[tag];
  if (role && role !== 'generic' && !PLAIN.has(role)) return role;
  return isEditingHost(element) ? 'textbox' : 'generic';
}

export function hasAuthoredName(element: Element): boolean {
  return element.hasAttribute('aria-label') || element.hasAttribute('aria-labelledby');
}

/** `text` is the element's whole content where that is plain text, which spares the slow general algorithm. */
export function nameOf(element: Element, role: string, text: string | undefined, ariaHidden: boolean): string {
  if (!hasAuthoredName(element)) {
    if (NAMED_BY_AUTHOR.has(role)) return '';
    if (text && NAMED_BY_CONTENT.has(role)) return text;
  }
  const name =
    role === 'generic' ? (element.getAttribute('aria-label') ?? '') : getElementAccessibleName(element, ariaHidden);
  // Icon fonts draw with private-use characters, which mean nothing as text.
  return hideSecrets(squeeze(name.replace(/[\ue000-\uf8ff]/g, '')));
}

export function isDisabled(element: Element): boolean {
  const mayBe = element.closest('[disabled], [aria-disabled]') ?? element.getRootNode() !== document;
  return mayBe !== false && getAriaDisabled(element);
}

export function isReadOnly(element: Element): boolean {
  return element.matches('input[readonly], textarea[readonly], [aria-readonly=true]');
}

/** Undefined for an element that cannot be checked. */
export function checkedState(element: Element, role: string): boolean | 'mixed' | undefined {
  return CHECKABLE.has(role) ? getAriaChecked(element) : undefined;
}

/** States in brackets. They hold no text from the page. */
export function statesOf(element: Element, role: string): string {
  let states = '';
  const note = (name: string, value: boolean | string | undefined): void => {
    if (value === true) states += ` [${name}]`;
    else if (value === 'mixed') states += ` [${name}=mixed]`;
  };
  if (!CONTROLS.has(role) && role !== 'heading' && !element.hasAttributes()) return '';
  if (role === 'heading') return ` [level=${getAriaLevel(element)}]`;
  if (element instanceof HTMLDialogElement) note('modal', element.matches(':modal'));
  if (role === 'option' || element.hasAttribute('aria-selected')) note('selected', getAriaSelected(element));
  if (element.hasAttribute('aria-current')) note('current', element.getAttribute('aria-current') !== 'false');
  if (!CONTROLS.has(role)) return states;
  note('checked', checkedState(element, role));
  note('disabled', isDisabled(element));
  if (element.hasAttribute('aria-pressed')) note('pressed', getAriaPressed(element));
  if (element.hasAttribute('aria-expanded')) note('expanded', getAriaExpanded(element));
  if (role === 'button' && element.localName === 'summary')
    note('expanded', element.parentElement?.hasAttribute('open'));
  if ((role === 'button' && !(element instanceof HTMLInputElement)) || role === 'link') return states;
  note('readonly', isReadOnly(element));
  note('required', element.matches(':required, [aria-required=true]'));
  note('invalid', element.matches(':user-invalid, [aria-invalid=true]'));
  if (element instanceof HTMLInputElement && /^(date|time|month|week|color|file|password)/.test(element.type)) {
    states += ` [type=${element.type}]`;
  }
  return states;
}

/** What a field holds. Undefined for anything else. */
export function valueOf(element: Element, role: string): string | undefined {
  if (element instanceof HTMLInputElement) {
    if (element.type === 'file') return [...(element.files ?? [])].map(file => file.name).join(', ');
    if (role === 'button' || CHECKABLE.has(role)) return '';
    return isSecret(element) && element.value ? MASK : element.value;
  }
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (role === 'slider' || role === 'progressbar' || role === 'meter' || role === 'spinbutton') {
    if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) return String(element.value);
    return element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow') ?? undefined;
  }
  return undefined;
}

/** Why a field is invalid, an empty one's placeholder, or what the markup calls a control with no name. */
export function hintOf(element: Element, name: string, text: string): string {
  const attribute = (key: string): string => squeeze(element.getAttribute(key) ?? '');
  if (element.matches(':user-invalid')) return (element as HTMLInputElement).validationMessage;
  if (text) return '';
  const placeholder = element.hasAttribute('placeholder') ? attribute('placeholder') : '';
  if (name) return placeholder === name ? '' : placeholder;
  return (
    placeholder ||
    attribute('title') ||
    attribute('data-testid') ||
    attribute('name') ||
    attribute('id') ||
    attribute('class')
  ).slice(0, 40);
}
