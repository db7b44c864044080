import { useEffect, useRef, type MouseEvent, type ReactNode } from 'react';
import { useStore } from 'zustand';
import { toast } from '../ui';
import { copyText } from './clipboard';
import type { Connection } from './Connection';
import type { Size } from './messages';
import { placed } from './placed';

let lastSerial = 0;

/** Lies over the picture, so that the pointer names elements and the page gets none of it. */
export function Picker({ connection, size }: { connection: Connection; size: Size }): ReactNode {
  const picked = useStore(connection.store, state => state.picked);
  /** The question that a click asked. */
  const chosen = useRef<number>(undefined);

  useEffect(() => {
    const leave = (event: KeyboardEvent): void => void (event.key === 'Escape' && connection.setPicking(false));
    addEventListener('keydown', leave);
    return () => removeEventListener('keydown', leave);
  }, [connection]);

  useEffect(() => {
    if (!picked || picked.serial !== chosen.current) return;
    chosen.current = undefined;
    const { locator } = picked;
    if (!locator) return toast.error('Playwright cannot reach that element.');
    connection.setPicking(false);
    copyText(locator).then(
      () => toast.success(`Copied ${locator}`),
      () => toast.error(`This browser did not allow the copy. The locator is ${locator}`),
    );
  }, [picked, connection]);

  function ask({ type, currentTarget, clientX, clientY }: MouseEvent): void {
    if (type !== 'click' && chosen.current !== undefined) return;
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const point = { x: ((clientX - left) * size.width) / width, y: ((clientY - top) * size.height) / height };
    connection.look({ type: 'pick', point, serial: ++lastSerial });
    if (type === 'click') chosen.current = lastSerial;
  }

  return (
    <div data-testid="picker" className="absolute inset-0 cursor-crosshair" onPointerMove={ask} onClick={ask}>
      {picked?.anchor && (
        <div
          className="pointer-events-none absolute bg-accent-solid/20 outline-2 outline-accent-solid"
          style={placed(picked.anchor, size)}
        />
      )}
      <p
        role="status"
        className="pointer-events-none absolute bottom-3 left-1/2 w-max max-w-[95%] -translate-x-1/2 rounded-md bg-fg px-2.5 py-1 font-mono text-xs wrap-anywhere text-surface"
      >
        {picked?.locator ?? 'Point at an element. A click copies its locator, and Esc ends this.'}
      </p>
    </div>
  );
}
