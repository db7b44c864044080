// Sends keys and text to the page. They arrive in an unseen text area, as input methods and pastes need one.

import type { Connection } from './Connection';
import { isMac, modifiersOf, type Stroke } from './messages';

/** The key code of every key that an input method takes. */
const COMPOSING = 229;
const KEY_V = 86;

const makesTextLater = (event: KeyboardEvent): boolean =>
  event.isComposing || event.keyCode === COMPOSING || ['Dead', 'Process', 'Unidentified'].includes(event.key);

const isPaste = ({ keyCode, key, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): boolean =>
  (keyCode === KEY_V && (isMac ? metaKey : ctrlKey) && !altKey) || (key === 'Insert' && shiftKey);

function strokeOf(event: KeyboardEvent, down: boolean): Stroke {
  const { key, code, keyCode, location, repeat } = event;
  const altGraph = !isMac && event.getModifierState('AltGraph');
  return {
    down,
    key,
    code,
    keyCode: keyCode % 256,
    location,
    repeat,
    modifiers: modifiersOf(event),
    altGraph,
    mac: isMac,
  };
}

/** `door` is the tab stop around the view. Enter goes in from there, and Shift+Escape comes back out. */
export function relayKeyboard(
  door: HTMLElement,
  sink: HTMLTextAreaElement,
  connection: Connection,
  signal: AbortSignal,
): void {
  const held = new Set<string>();
  const send = (event: KeyboardEvent, down: boolean): void =>
    connection.input({ type: 'key', ...strokeOf(event, down) });

  const keyDown = (event: KeyboardEvent): void => {
    if (makesTextLater(event)) return;
    if (!isPaste(event)) event.preventDefault();
    if (event.key === 'Escape' && event.shiftKey) return door.focus();
    send(event, true);
    // A Mac does not report a key's release while Command is down.
    if (isMac && event.metaKey && !['Meta', 'Shift', 'Alt', 'Control'].includes(event.key)) send(event, false);
    else held.add(event.code);
  };
  const takeText = (text: string): void => {
    sink.value = '';
    connection.input(text ? { type: 'insert', text } : { type: 'compose', text });
  };

  door.addEventListener(
    'keydown',
    event => {
      if (event.target === sink) return keyDown(event);
      const isForPage = event.key === 'Enter' || (event.key.length === 1 && !event.ctrlKey && !event.metaKey);
      if (event.target !== door || !isForPage || !connection.mayAct) return;
      sink.focus({ preventScroll: true });
      if (event.key === 'Enter') event.preventDefault();
      else keyDown(event);
    },
    { signal },
  );
  const on = <Name extends keyof HTMLElementEventMap>(
    name: Name,
    relay: (event: HTMLElementEventMap[Name]) => void,
  ): void => sink.addEventListener(name, relay, { signal });
  on('keyup', event => held.delete(event.code) && send(event, false));
  on('compositionupdate', event => connection.input({ type: 'compose', text: event.data }));
  on('compositionend', event => takeText(event.data));
  on('input', event => !event.isComposing && sink.value && takeText(sink.value));
  on('paste', event => {
    event.preventDefault();
    const text = event.clipboardData?.getData('text/plain');
    if (text) connection.input({ type: 'paste', text });
  });
  on('blur', () => {
    held.clear();
    connection.input({ type: 'letGo' });
  });
}
