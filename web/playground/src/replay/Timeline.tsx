import { Slider } from 'radix-ui';
import { memo, type KeyboardEvent, type ReactNode } from 'react';
import type { Action } from '../api/types';
import { cn } from '../ui';
import { formatMoment } from './moments';

/** Marks that would lie on top of each other are drawn once. */
const PLACES = 300;
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1000,
  ArrowDown: -1000,
  ArrowRight: 1000,
  ArrowUp: 1000,
  PageDown: -10_000,
  PageUp: 10_000,
};

interface Mark {
  action: Action;
  at: number;
}

interface TimelineProps {
  moment: number;
  duration: number;
  marks: Mark[];
  onSeek: (moment: number) => void;
  onToggle: () => void;
}

export function Timeline({ moment, duration, marks, onSeek, onToggle }: TimelineProps): ReactNode {
  const press = (event: KeyboardEvent): void => {
    const step = KEY_STEPS[event.key];
    if (step) onSeek(moment + step);
    else if (event.key === ' ') onToggle();
    else return;
    event.preventDefault();
  };
  return (
    <Slider.Root
      max={duration}
      value={[Math.round(moment)]}
      onValueChange={([to]) => onSeek(to ?? 0)}
      onKeyDown={press}
      className="relative flex h-8 cursor-pointer touch-none items-end pb-1.5 select-none"
    >
      <Marks marks={marks} duration={duration} />
      <Slider.Track className="relative h-1.5 flex-1 rounded-full bg-line-strong">
        <Slider.Range className="absolute h-full rounded-full bg-accent-solid" />
      </Slider.Track>
      <Slider.Thumb
        aria-label="Timeline"
        aria-valuetext={`${formatMoment(moment)} of ${formatMoment(duration)}`}
        className="-mb-1 block size-3.5 rounded-full border-2 border-accent-solid bg-white shadow-xs"
      />
    </Slider.Root>
  );
}

const Marks = memo(function Marks({ marks, duration }: Pick<TimelineProps, 'marks' | 'duration'>): ReactNode {
  const drawn = new Map<number, Mark>();
  for (const mark of marks) {
    const place = Math.round((PLACES * mark.at) / duration);
    if (!drawn.has(place) || mark.action.status === 'error') drawn.set(place, mark);
  }
  return (
    <div aria-hidden className="absolute inset-x-1.75 top-1">
      {[...drawn.values()].map(({ action, at }) => (
        <span
          key={action.id}
          data-testid="mark"
          title={`${formatMoment(at)} ${action.type} ${action.target}`}
          className={cn(
            'absolute h-2.5 w-0.75 -translate-x-1/2 rounded-full',
            action.status === 'error' ? 'bg-danger' : 'bg-muted',
          )}
          style={{ left: `${(100 * at) / duration}%` }}
        />
      ))}
    </div>
  );
});
