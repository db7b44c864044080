// Times in a recording, in milliseconds from its start.

import type { components } from '../../generated/api';
import type { Action } from '../api/types';

export type Recording = components['schemas']['Recording'];

/** A change is filmed at most this long after it is drawn. */
const FILMING_LAG = 300;

export const momentOf = ({ startedAt, duration }: Recording, iso: string): number =>
  Math.min(Math.max(Date.parse(iso) - Date.parse(startedAt), 0), duration);

/** The frame that is on show at a moment. The first also covers the time before it. */
export const frameAt = ({ frames }: Recording, moment: number): number =>
  frames.findLast(at => at <= moment) ?? frames[0] ?? 0;

/** The first moment that shows what the action begun at `iso` did, unless the next has begun by then. */
export function outcomeOf(recording: Recording, actions: Action[], iso: string): number {
  const began = momentOf(recording, iso);
  const action = actions.find(({ timestamp }) => timestamp === iso);
  if (!action) return began;
  const ended = began + (action.duration ?? 0);
  const next = actions.map(({ timestamp }) => momentOf(recording, timestamp)).find(at => at > began && at >= ended);
  return Math.max(began, frameAt(recording, Math.min(ended + FILMING_LAG, next ?? Infinity)));
}

export function formatMoment(moment: number): string {
  const seconds = Math.floor(moment / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
}
