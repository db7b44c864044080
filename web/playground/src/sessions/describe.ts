// A session in words.

import { AppWindow, Bot, Braces, FlaskConical, type LucideIcon } from 'lucide-react';
import type { Session } from '../api/types';
import type { Tone } from '../ui';

/** How long before its end a session warns. */
const WARNING_MS = 60_000;

export const isOurs = (session: Session): boolean => session.kind === 'api' && session.openedBy === 'playground';

const BLANK = 'about:blank';

export const urlOf = (session: Session): string =>
  (session.currentUrl || BLANK).replace(/^https?:\/\/(www\.)?|\/$/g, '');

export function titleOf(session: Session): string {
  const title = session.test?.title || session.currentTitle || urlOf(session);
  return title === BLANK ? 'Blank page' : title;
}

export function iconOf(session: Session): LucideIcon {
  if (session.kind === 'test') return FlaskConical;
  if (session.kind !== 'api') return Bot;
  return isOurs(session) ? AppWindow : Braces;
}

const statuses: Record<Session['status'], [string, Tone]> = {
  starting: ['Starting', 'accent'],
  running: ['Running', 'success'],
  idle: ['Idle', 'neutral'],
  stopped: ['Stopped', 'neutral'],
  error: ['Error', 'danger'],
};

export function statusOf(session: Session): [label: string, tone: Tone] {
  if (session.test?.error) return ['Failed', 'danger'];
  return session.phase === 'paused' && !session.stopReason ? ['Paused', 'warning'] : statuses[session.status];
}

/** The seconds that are left, once they are few enough for a warning. */
export function secondsToWarnOf({ expiry }: Session, now: number): number | undefined {
  const left = expiry ? Date.parse(expiry.at) - now : Infinity;
  return left <= WARNING_MS ? Math.max(0, Math.ceil(left / 1000)) : undefined;
}

/** Where its test is written, or else the name of its workspace. */
export function placeOf({ test, workspace }: Session): string | undefined {
  if (!test) return workspace?.split(/[\\/]/).at(-1);
  const file = workspace && test.file.startsWith(workspace) ? test.file.slice(workspace.length + 1) : test.file;
  return `${file}:${test.line}${test.project && ` · ${test.project}`}`;
}
