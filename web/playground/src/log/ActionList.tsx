import { defaultRangeExtractor, useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown } from 'lucide-react';
import {
  useCallback,
  useLayoutEffect,
  useRef,
  useState,
  type KeyboardEvent,
  type ReactNode,
  type UIEvent,
} from 'react';
import { flushSync } from 'react-dom';
import type { Action } from '../api/types';
import { indexAfterKey } from '../lib/arrows';
import { Button } from '../ui';
import { ActionRow } from './ActionRow';

const ROW_HEIGHT = 53;

/** Renders only the rows in sight, and follows the newest until the reader scrolls up or opens one. */
export function ActionList({ actions }: { actions: Action[] }): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const [isFollowing, setFollowing] = useState(true);
  const [focusedId, setFocusedId] = useState<string>();
  const focused = focusedId === undefined ? -1 : actions.findLastIndex(action => action.id === focusedId);
  const tabStop = focused < 0 ? actions.length - 1 : focused;

  const list = useVirtualizer({
    count: actions.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => actions[index]!.id, [actions]),
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    // The row with the focus stays, even out of sight.
    rangeExtractor: useCallback(
      (range: Parameters<typeof defaultRangeExtractor>[0]) =>
        [...new Set([...defaultRangeExtractor(range), tabStop])].sort((a, b) => a - b),
      [tabStop],
    ),
  });
  const height = list.getTotalSize();
  const hasMoreBelow = height - (list.scrollOffset ?? 0) - (list.scrollRect?.height ?? height) > ROW_HEIGHT / 2;

  useLayoutEffect(() => {
    if (isFollowing) scroller.current?.scrollTo({ top: height });
  }, [isFollowing, height]);

  function noteScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent<HTMLElement>): void {
    if (scrollHeight - scrollTop - clientHeight < 2) setFollowing(true);
    else if (scrollTop < lastTop.current) setFollowing(false);
    lastTop.current = scrollTop;
  }

  function moveFocus(event: KeyboardEvent): void {
    const next = indexAfterKey(event.key, tabStop, actions.length);
    if (next === undefined) return;
    event.preventDefault();
    flushSync(() => setFocusedId(actions[next]!.id));
    const row = scroller.current?.querySelector<HTMLElement>(`[data-index="${next}"] button`);
    row?.scrollIntoView({ block: 'nearest' });
    row?.focus();
  }

  return (
    <div className="relative min-h-0 flex-1">
      <div ref={scroller} onScroll={noteScroll} className="h-full overflow-y-auto [overflow-anchor:none]">
        <ol aria-label="Actions" onKeyDown={moveFocus} className="relative" style={{ height }}>
          {list.getVirtualItems().map(({ key, index, start }) => (
            <li
              key={key}
              ref={list.measureElement}
              data-index={index}
              aria-posinset={index + 1}
              aria-setsize={actions.length}
              onFocus={() => setFocusedId(actions[index]!.id)}
              // An entry that opens must not push itself out of sight. While all fit, the next one would not either.
              onClick={() => setFollowing(height <= (list.scrollRect?.height ?? 0) && isFollowing)}
              className="absolute inset-x-0 border-b"
              style={{ top: start }}
            >
              <ActionRow action={actions[index]!} isTabStop={index === tabStop} />
            </li>
          ))}
        </ol>
      </div>
      {!isFollowing && hasMoreBelow && (
        <Button
          size="sm"
          icon={ArrowDown}
          onClick={() => setFollowing(true)}
          className="absolute bottom-3 left-1/2 -translate-x-1/2 rounded-full shadow-popup"
        >
          Latest
        </Button>
      )}
    </div>
  );
}
