// Reduces the DOM to the nodes that an agent needs: controls, structure and text.
import { ignoreRecordersCursor, RECORDER_OVERLAY } from './overlay';
import { beginAriaCaches, endAriaCaches } from 'ivya/utils';
import { LISTENS_FOR_CLICKS } from '../signals';
import { isVisible, squeeze } from './dom';
import { generatedText, mayHaveGeneratedText } from './generated';
import { isCollapsed, isScrollable, separatorAfter, separatorBefore } from './layout';
import { CONTROLS, hasAuthoredName, NAMED_BY_CONTENT, nameOf, roleOf, statesOf, valueOf } from './roles';
import { findSecrets } from './secrets';

const LONGEST_NAME = 200;
/** Deeper than HTML can nest, only the leaves are read, or the stack would overflow. */
const DEEPEST = 520;
const SKIPPED_TAGS = new Set([
  RECORDER_OVERLAY,
  'script',
  'style',
  'noscript',
  'template',
  'head',
  'datalist',
  'defs',
  'symbol',
  'clipPath',
  'mask',
  'pattern',
  'marker',
  'area',
]);
const ITEM_ROLES = new Set(['row', 'listitem', 'article', 'option', 'treeitem']);
/** Worth a line even with no name and no content. */
const KEPT_EMPTY = new Set([
  'iframe',
  'canvas',
  'video',
  'audio',
  'cell',
  'gridcell',
  'columnheader',
  'progressbar',
  'dialog',
]);
const INVITING = '[onclick], [ondblclick], [draggable=true], [tabindex="0"]';
const FOCUSABLE =
  ':is(a[href], button, input, select, textarea, iframe, [tabindex], [contenteditable], [onclick]):not([tabindex="-1"])';

export interface TextRun {
  readonly node: Node;
  text: string;
}

export interface TreeNode {
  readonly element: Element;
  readonly role: string;
  /** The row or list item that it belongs to. */
  readonly item: Element | undefined;
  /** Whether a person would take it for a control. */
  readonly interactive: boolean;
  name: string;
  states: string;
  /** A field's value, or the content where that is only text. */
  text: string;
  children: Child[];
}

export type Child = TreeNode | TextRun;

/** What an element takes over from its ancestors. */
interface Inherited {
  readonly item: Element | undefined;
  readonly pointer: boolean;
  readonly inControl: boolean;
  readonly ariaHidden: boolean;
  readonly showsText: boolean;
  readonly preformatted: boolean;
}

const clickListeners = new WeakSet<Element>();
addEventListener(LISTENS_FOR_CLICKS, event => {
  const element = (event as MouseEvent).relatedTarget;
  if (element instanceof Element) clickListeners.add(element);
});

export function listensForClicks(element: Element): boolean {
  return clickListeners.has(element);
}

export function isElementNode(child: Child): child is TreeNode {
  return 'element' in child;
}

class Walk {
  readonly shadowRoots: ShadowRoot[] = [];
  readonly childless: Element[] = [];
  private depth = 0;
  private readonly decorated = new Set(mayHaveGeneratedText(document));
  /** The text run that further inline text joins. */
  private openRun: TextRun | undefined;

  visitChildren(element: Element, into: Child[], inherited: Inherited): void {
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : undefined;
    if (assigned?.length) {
      for (const node of assigned) this.visit(node, into, inherited);
      return;
    }
    const root = element.shadowRoot instanceof ShadowRoot ? element.shadowRoot : undefined;
    if (root) {
      this.shadowRoots.push(root);
      for (const inner of mayHaveGeneratedText(root)) this.decorated.add(inner);
    } else if (!element.firstChild) {
      this.childless.push(element);
    }
    const isDecorated = inherited.showsText && this.decorated.has(element);
    if (isDecorated) this.addText(element, generatedText(element, '::before'), into);
    if (++this.depth === DEEPEST) {
      for (const inner of element.querySelectorAll(':not(:has(*))')) this.visit(inner, into, inherited);
    } else {
      for (let node = (root ?? element).firstChild; node; node = node.nextSibling) this.visit(node, into, inherited);
    }
    this.depth--;
    if (isDecorated) this.addText(element, generatedText(element, '::after'), into);
  }

  private visit(node: Node, into: Child[], inherited: Inherited): void {
    if (node instanceof Element) this.visitElement(node, into, inherited);
    else if (node instanceof Text && inherited.showsText) this.addText(node, node.data, into);
  }

  private addText(node: Node, text: string, into: Child[]): void {
    if (this.openRun) this.openRun.text += text;
    else if (text.trim()) into.push((this.openRun = { node, text }));
  }

  private visitElement(element: Element, into: Child[], outer: Inherited): void {
    const tag = element.localName;
    if (SKIPPED_TAGS.has(tag)) return;
    if (tag === 'br') return this.addText(element, '\n', into);
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === 'none') return;

    const attributed = element.hasAttributes();
    const pointer = style.cursor === 'pointer';
    const ariaHidden = attributed && element.getAttribute('aria-hidden') === 'true';
    if (attributed && element.hasAttribute('inert')) return;
    // Pages hide decoration this way, but also, by mistake, controls that a person can use.
    if (ariaHidden && !(pointer && !outer.pointer) && !element.matches(FOCUSABLE) && !element.querySelector(FOCUSABLE))
      return;

    const shown = style.visibility === 'visible';
    const control = tag === 'label' && element instanceof HTMLLabelElement ? element.control : null;
    // A styled checkbox or file input is often hidden, and its label is all that there is to click.
    const hiddenControl =
      control?.matches('[type=checkbox], [type=radio], [type=file]') &&
      !control.checkVisibility({ visibilityProperty: true });
    const subject = shown && hiddenControl && control ? control : element;
    const role = shown ? roleOf(subject, subject === element ? tag : undefined) : 'generic';
    const isControl = CONTROLS.has(role);
    const invites =
      shown &&
      !isControl &&
      !control &&
      !outer.inControl &&
      ((pointer && !outer.pointer) || (attributed && element.matches(INVITING)));
    const listens = shown && !outer.inControl && clickListeners.has(element);
    const namesControl = control !== null && !hasAuthoredName(control) && (hiddenControl || isVisible(control));
    const inherited: Inherited = {
      item: ITEM_ROLES.has(role) ? element : outer.item,
      pointer,
      inControl: outer.inControl || (isControl && NAMED_BY_CONTENT.has(role)),
      ariaHidden: outer.ariaHidden || ariaHidden,
      showsText: shown && !namesControl && (outer.showsText || !element.closest('label')),
      preformatted: outer.preformatted || tag === 'pre',
    };

    const plain = role === 'generic' && !invites && !(shown && attributed && hasAuthoredName(element));
    if (
      plain &&
      !listens &&
      (display === 'inline' || display === 'contents' || (outer.preformatted && display.startsWith('inline')))
    ) {
      const isSpaced = display === 'inline' && !outer.preformatted;
      if (isSpaced && this.openRun) this.openRun.text += separatorBefore(element, style, this.openRun.text);
      this.visitChildren(element, into, inherited);
      if (isSpaced && this.openRun) this.openRun.text += separatorAfter(element, style);
      return;
    }

    const overflow =
      display === 'inline' || display.startsWith('table-') || !element.firstChild ? 'visible' : style.overflowY;
    if (isCollapsed(element, overflow)) return;
    const node: TreeNode = {
      element: subject,
      role,
      item: inherited.item,
      interactive: isControl || invites,
      name: '',
      states: '',
      text: '',
      children: [],
    };
    const runBefore = this.openRun;
    this.openRun = undefined;
    this.fill(node, element, tag, style, inherited);
    this.openRun = undefined;

    if (plain && node.children.length > 0 && !isScrollable(element, overflow)) {
      for (const child of node.children) into.push(child);
    } else if (this.describe(node, inherited, plain, listens)) {
      into.push(node);
    } else if (display.startsWith('inline')) {
      this.openRun = runBefore;
    }
  }

  private fill(node: TreeNode, element: Element, tag: string, style: CSSStyleDeclaration, inherited: Inherited): void {
    const value = valueOf(node.element, node.role);
    if (value !== undefined) node.text = value;
    if ((value !== undefined && node.element === element && !element.firstChild) || tag === 'textarea') return;
    if (node.role === 'iframe' || tag === 'video' || tag === 'audio') return;
    if (tag === 'select' && element instanceof HTMLSelectElement) return addOptions(node, element);
    if (tag === 'img' && element instanceof HTMLImageElement && element.useMap) return addAreas(node, element);

    if (tag === 'details' && !element.hasAttribute('open')) {
      const summary = element.querySelector(':scope > summary');
      if (summary) this.visitElement(summary, node.children, inherited);
    } else if (style.contentVisibility !== 'hidden') {
      this.visitChildren(element, node.children, inherited);
    }
    for (const child of node.children) {
      if (!isElementNode(child)) child.text = inherited.preformatted ? child.text.trim() : squeeze(child.text);
    }
    const only = node.children.length === 1 ? node.children[0] : undefined;
    if (only && !node.text && isMereText(only)) {
      node.text = only.text;
      node.children = [];
    }
  }

  /** Gives the node its name and states. False if it has nothing to show. */
  private describe(node: TreeNode, inherited: Inherited, plain: boolean, listens: boolean): boolean {
    const { element, role } = node;
    const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
    const content = node.children.length === 0 && !isField ? node.text : undefined;
    if (!plain) {
      node.name = nameOf(
        element,
        role,
        content,
        inherited.ariaHidden || (isField && !element.checkVisibility({ visibilityProperty: true })),
      );
      node.states = statesOf(element, role);
    }
    if (node.name.length > LONGEST_NAME) {
      node.name = `${node.name.slice(0, LONGEST_NAME)}…`;
    } else if (node.name && !isField) {
      if (node.text === node.name) node.text = '';
      if (NAMED_BY_CONTENT.has(role)) node.children = node.children.filter(child => !repeatsName(child, node.name));
    }
    if (plain && node.children.length > 0) node.states += ' [scrollable]';
    else if (!CONTROLS.has(role) && (node.interactive || (listens && node.children.length === 0))) {
      node.states += element.getAttribute('draggable') === 'true' ? ' [draggable]' : ' [clickable]';
    }
    if (node.name || node.text || node.children.length > 0 || CONTROLS.has(role)) return true;
    return (node.interactive || listens || KEPT_EMPTY.has(role)) && isVisible(element);
  }
}

function isMereText(child: Child): boolean {
  return (
    !isElementNode(child) || (child.role === 'generic' && !child.states && !child.name && child.children.length === 0)
  );
}

function repeatsName(child: Child, name: string): boolean {
  if (isMereText(child)) return name.includes(child.text);
  return isElementNode(child) && child.role === 'img' && name.includes(child.name);
}

function addAreas(node: TreeNode, image: HTMLImageElement): void {
  const map = [...document.querySelectorAll('map')].find(({ name }) => image.useMap === `#${name}`);
  for (const area of map?.querySelectorAll('area') ?? []) {
    const name = squeeze(area.alt || area.title);
    node.children.push({
      element: area,
      role: 'link',
      item: node.item,
      interactive: true,
      name,
      states: '',
      text: '',
      children: [],
    });
  }
}

function addOptions(node: TreeNode, select: HTMLSelectElement): void {
  for (const option of select.options) {
    if (option.hidden && !option.selected) continue;
    const states = statesOf(option, 'option');
    node.children.push({
      element: option,
      role: 'option',
      item: undefined,
      interactive: false,
      name: squeeze(option.label),
      states,
      text: '',
      children: [],
    });
  }
}

export interface Tree {
  readonly roots: Child[];
  readonly shadowRoots: ShadowRoot[];
  readonly childless: Element[];
}

export function buildTree(): Tree {
  ignoreRecordersCursor();
  const walk = new Walk();
  const roots: Child[] = [];
  const top = document.documentElement as Element | null;
  findSecrets();
  beginAriaCaches();
  try {
    const inherited = {
      item: undefined,
      pointer: false,
      inControl: false,
      ariaHidden: false,
      showsText: true,
      preformatted: false,
    };
    if (top) walk.visitChildren(top, roots, inherited);
  } finally {
    endAriaCaches();
  }
  for (const child of roots) if (!isElementNode(child)) child.text = squeeze(child.text);
  return { roots, shadowRoots: walk.shadowRoots, childless: walk.childless };
}
