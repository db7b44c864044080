// Tells our isolated world which elements listen for clicks. It cannot see that by itself.
import { LISTENS_FOR_CLICKS } from '../signals';
import { apply, type Callback, defineProperty, getOwnPropertyDescriptor, NativeProxy, wrap } from './natives';

const NativeMouseEvent = MouseEvent;
const NativeElement = Element;
const dispatch = dispatchEvent.bind(window);

function announce(target: unknown): void {
  if (target instanceof NativeElement) dispatch(new NativeMouseEvent(LISTENS_FOR_CLICKS, { relatedTarget: target }));
}

export function announceClickListeners(): void {
  wrap(EventTarget.prototype, 'addEventListener', (call, target, args) => {
    const type = args[0];
    if (type === 'click' || type === 'dblclick' || type === 'mousedown' || type === 'pointerdown') announce(target);
    return call();
  });
  // React sets `onclick` on every element that has an onClick handler.
  const set = getOwnPropertyDescriptor(HTMLElement.prototype, 'onclick')?.set as Callback;
  const handler = {
    __proto__: null,
    apply(_: Callback, element: unknown, args: unknown[]): void {
      apply(set, element, args);
      if (args[0]) announce(element);
    },
  };
  defineProperty(HTMLElement.prototype, 'onclick', { set: new NativeProxy(set, handler) });
}
