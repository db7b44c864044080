import { Tooltip as Radix } from 'radix-ui';
import type { ReactElement, ReactNode } from 'react';

export function Tooltip({ text, children }: { text: string; children: ReactElement }): ReactNode {
  return (
    <Radix.Root>
      {/* Focus that a closing dialog hands back after a click should not bring the tooltip up. */}
      <Radix.Trigger asChild onFocus={event => event.target.matches(':focus-visible') || event.preventDefault()}>
        {children}
      </Radix.Trigger>
      <Radix.Content
        sideOffset={6}
        collisionPadding={8}
        className="z-50 max-w-xs rounded-md bg-fg px-2 py-1 text-xs font-medium wrap-anywhere text-surface"
      >
        {text}
      </Radix.Content>
    </Radix.Root>
  );
}
