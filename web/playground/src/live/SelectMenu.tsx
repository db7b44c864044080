import { Check } from 'lucide-react';
import { DropdownMenu } from 'radix-ui';
import { Fragment, type CSSProperties, type ReactNode } from 'react';
import { cn } from '../ui';
import type { Connection } from './Connection';
import type { Menu } from './messages';

interface SelectMenuProps {
  connection: Connection;
  menu: Menu;
  /** Where the page's `<select>` is. */
  place: CSSProperties;
  onClosed: () => void;
}

/** Radix has by then given the focus to the list, or to its first option. */
const focusSoon = (option: HTMLElement | null): void => void requestAnimationFrame(() => option?.focus());

/** Stands in for the popup of a `<select>`. Radix's own Select would hide the rest of the page from screen readers. */
export function SelectMenu({ connection, menu: { options }, place, onClosed }: SelectMenuProps): ReactNode {
  return (
    <DropdownMenu.Root open modal={false} onOpenChange={() => connection.store.setState({ menu: undefined })}>
      {/* The click that closes the list does not reach the page. */}
      <div className="absolute inset-0" />
      <DropdownMenu.Trigger asChild>
        <span aria-hidden className="pointer-events-none absolute" style={place} />
      </DropdownMenu.Trigger>
      <DropdownMenu.Content
        role="listbox"
        aria-label="Options"
        aria-labelledby={undefined}
        align="start"
        sideOffset={2}
        collisionPadding={8}
        onCloseAutoFocus={event => {
          event.preventDefault();
          if (document.activeElement === document.body) onClosed();
        }}
        className="z-40 max-h-[min(22rem,var(--radix-popper-available-height))] max-w-md min-w-(--radix-popper-anchor-width) overflow-y-auto rounded-lg border bg-raised p-1 shadow-popup outline-none"
      >
        {options.map(({ index, label, group, disabled, selected }) => (
          <Fragment key={index}>
            {group && group !== options[index - 1]?.group && (
              <div aria-hidden className="truncate px-2 pt-2 pb-1 text-xs font-medium text-muted">
                {group}
              </div>
            )}
            <DropdownMenu.Item
              ref={selected ? focusSoon : undefined}
              role="option"
              aria-selected={selected}
              disabled={disabled}
              onSelect={() => connection.input({ type: 'choose', index })}
              className={cn(
                'flex min-h-7 cursor-default items-center justify-between gap-3 rounded-md px-2 outline-none data-disabled:opacity-45 data-highlighted:bg-accent-soft',
                group && 'pl-4',
              )}
            >
              {label}
              {selected && <Check aria-hidden className="text-accent" />}
            </DropdownMenu.Item>
          </Fragment>
        ))}
      </DropdownMenu.Content>
    </DropdownMenu.Root>
  );
}
