import { Check } from 'lucide-react';
import { Select } from 'radix-ui';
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

/** Stands in for the popup of a `<select>`. */
export function SelectMenu({ connection, menu: { options }, place, onClosed }: SelectMenuProps): ReactNode {
  return (
    <Select.Root
      open
      value={String(options.find(option => option.selected)?.index ?? '')}
      onValueChange={index => connection.input({ type: 'choose', index: Number(index) })}
      onOpenChange={() => connection.store.setState({ menu: undefined })}
    >
      <Select.Trigger aria-hidden tabIndex={-1} className="pointer-events-none absolute" style={place} />
      <Select.Portal>
        <Select.Content
          aria-label="Options"
          position="popper"
          sideOffset={2}
          onCloseAutoFocus={event => {
            event.preventDefault();
            onClosed();
          }}
          className="z-40 max-h-[min(22rem,var(--radix-select-content-available-height))] max-w-md min-w-(--radix-select-trigger-width) rounded-lg border bg-raised shadow-popup"
        >
          <Select.Viewport className="p-1 [scrollbar-width:thin]!">
            {options.map(({ index, label, group, disabled }) => (
              <Fragment key={index}>
                {group && group !== options[index - 1]?.group && (
                  <div aria-hidden className="truncate px-2 pt-2 pb-1 text-xs font-medium text-muted">
                    {group}
                  </div>
                )}
                <Select.Item
                  value={String(index)}
                  disabled={disabled}
                  className={cn(
                    'flex min-h-7 cursor-default items-center justify-between gap-3 rounded-md px-2 outline-none data-disabled:opacity-45 data-highlighted:bg-accent-soft',
                    group && 'pl-4',
                  )}
                >
                  <Select.ItemText>{label}</Select.ItemText>
                  <Select.ItemIndicator>
                    <Check className="text-accent" />
                  </Select.ItemIndicator>
                </Select.Item>
              </Fragment>
            ))}
          </Select.Viewport>
        </Select.Content>
      </Select.Portal>
    </Select.Root>
  );
}
