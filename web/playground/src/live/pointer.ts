// Sends the mouse, and a finger, from the canvas to the page.

import type { Connection } from './Connection';
import { isMac, modifiersOf, type Point } from './messages';

const BUTTONS = ['left', 'middle', 'right'];
const LINE_PIXELS = 40;

export function relayPointer(canvas: HTMLElement, connection: Connection, signal: AbortSignal): void {
  const inPage = ({ clientX, clientY }: MouseEvent): Point => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const page = connection.store.getState().size ?? { width, height };
    return { x: ((clientX - left) * page.width) / width, y: ((clientY - top) * page.height) / height };
  };
  const on = <Name extends keyof HTMLElementEventMap>(
    name: Name,
    relay: (event: HTMLElementEventMap[Name]) => void,
  ): void => canvas.addEventListener(name, event => connection.mayAct && relay(event), { signal, passive: false });
  const press = (type: 'down' | 'up') => (event: MouseEvent) => {
    const button = BUTTONS[event.button];
    event.preventDefault();
    const count = Math.min(Math.max(event.detail, 1), 3);
    if (button) connection.input({ type, ...inPage(event), button, count, modifiers: modifiersOf(event), mac: isMac });
  };
  let finger: Point | undefined;

  on('pointerdown', event => {
    // A drag goes on outside the canvas.
    canvas.setPointerCapture(event.pointerId);
    finger = event.pointerType === 'touch' ? inPage(event) : undefined;
  });
  on('pointermove', event => {
    const [point, modifiers] = [inPage(event), modifiersOf(event)];
    if (!finger || event.pointerType !== 'touch') return connection.input({ type: 'move', point, modifiers });
    connection.input({ type: 'wheel', point, by: { x: finger.x - point.x, y: finger.y - point.y }, modifiers });
    finger = point;
  });
  // Only mouse events count clicks, and tell of a second button.
  on('mousedown', press('down'));
  on('mouseup', press('up'));
  on('pointercancel', () => connection.input({ type: 'letGo' }));
  on('contextmenu', event => event.preventDefault());
  on('wheel', event => {
    event.preventDefault();
    const unit = [1, LINE_PIXELS, connection.store.getState().size?.height][event.deltaMode] ?? 1;
    const by = { x: event.deltaX * unit, y: event.deltaY * unit };
    connection.input({ type: 'wheel', point: inPage(event), by, modifiers: modifiersOf(event) });
  });
}
