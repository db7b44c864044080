// Choosing options, in a `<select>` or in a scripted list.
import type { Attempt } from './aim';
import { encloses, squeeze } from './dom';
import { announceChange, controlOf, obstacleTo, unsuited } from './forms';
import { describe, type Described, elementFor } from './identity';
import { nodesThat } from './query';
import type { TreeNode } from './tree';

const OPTIONS_LISTED = 20;

/** Matches `Selection` in crates/page/src/input/forms.rs. `scripted`: Rust must click its way to the options. */
interface Selection {
  readonly element: Described;
  readonly outcome: 'chosen' | 'undone' | 'scripted';
  /** The label of each native option or, where Playwright would take that for another's, its value. */
  readonly chosen: string[];
}

/** Options that showed while a list was closed, and so are another's. */
let bystanders = new WeakSet<Element>();

function shownOptions(): TreeNode[] {
  return nodesThat(node => node.interactive && node.role === 'option');
}

function optionsOf(control: Element): TreeNode[] {
  const ids = `${control.getAttribute('aria-controls') ?? ''} ${control.getAttribute('aria-owns') ?? ''}`.split(' ');
  const root = control.getRootNode() as Document | ShadowRoot;
  const lists = [control, ...ids.flatMap(id => root.getElementById(id) ?? [])];
  const shown = shownOptions();
  const own = shown.filter(({ element }) => lists.some(list => encloses(list, element)));
  if (own.length > 0 || lists.length > 1 || control.matches('[role=listbox]')) return own;
  return shown.filter(({ element }) => !bystanders.has(element));
}

export function isListOpen(id: number): boolean {
  const control = elementFor(id);
  const isExpanded = control.getAttribute('aria-expanded') === 'true';
  bystanders = new WeakSet(isExpanded ? [] : shownOptions().map(node => node.element));
  return isExpanded || control.matches('[role=listbox]') || optionsOf(control).length > 0;
}

/** Null if a click would only take the option off a list of several. */
export function optionToClick(id: number, wanted: string): Attempt<number | null> {
  const options = optionsOf(elementFor(id));
  const option = options.find(({ name }) => name.toLowerCase() === squeeze(wanted).toLowerCase());
  if (!option)
    return { obstacle: { kind: 'noOption', wanted, options: options.slice(0, OPTIONS_LISTED).map(node => node.name) } };
  const lists = nodesThat(
    node => node.element.matches('[aria-multiselectable=true]') && encloses(node.element, option.element),
  );
  return {
    ready: lists.length > 0 && option.element.matches('[aria-selected=true]') ? null : describe(option.element).id,
  };
}

export function selectOptions(id: number, wanted: string[]): Attempt<Selection> {
  const select = controlOf(elementFor(id), 'select');
  if (!(select instanceof HTMLSelectElement)) {
    const offersOptions = select.matches('[role=combobox], [role=listbox], [aria-haspopup=listbox]');
    return offersOptions
      ? { ready: { element: describe(select), outcome: 'scripted', chosen: [] } }
      : unsuited('is not a <select>, combobox or listbox');
  }
  if (!select.multiple && wanted.length !== 1) return unsuited('takes exactly one option');
  const obstacle = obstacleTo(select);
  if (obstacle) return { obstacle };

  const options = [...select.options];
  const chosen = new Set<HTMLOptionElement>();
  for (const text of wanted) {
    const label = (option: HTMLOptionElement): string => squeeze(option.label);
    const option =
      options.find(one => label(one) === squeeze(text)) ??
      options.find(one => one.value === text) ??
      options.find(one => label(one).toLowerCase() === squeeze(text).toLowerCase());
    if (!option)
      return { obstacle: { kind: 'noOption', wanted: text, options: options.slice(0, OPTIONS_LISTED).map(label) } };
    if (option.matches(':disabled')) return unsuited('has that option disabled');
    chosen.add(option);
  }
  const names = [...chosen].map(option =>
    options.find(one => one.value === option.label || one.label === option.label) === option
      ? option.label
      : option.value,
  );
  select.focus();
  for (const option of options) option.selected = chosen.has(option);
  announceChange(select);
  const isUndone = select.isConnected && options.some(option => option.selected !== chosen.has(option));
  return { ready: { element: describe(select), outcome: isUndone ? 'undone' : 'chosen', chosen: names } };
}
