export interface Session {
  id: string;
  status: 'starting' | 'running' | 'idle' | 'stopped' | 'error';
  kind: 'shared' | 'extra' | 'isolated' | 'test' | 'api';
  liveViewUrl: string;
  viewOnlyUrl: string;
  currentUrl?: string;
  profileName?: string;
  createdAt: string;
  duration: number;
  actionCount: number;
  error?: string;
  stopReason?: string;
  openedBy: string;
  clients: string[];
  workspace?: string;
  headed: boolean;
  tabs: { id: string; url: string; title: string; owner?: string }[];
  phase?: 'running' | 'paused' | 'kept';
  test?: { title: string; file: string; line: number; project: string; error?: string };
  recording: boolean;
  expiry?: { at: string; cause: 'maxDuration' | 'idleTimeout' };
}

export interface Action {
  id: string;
  sessionId: string;
  type: string;
  target: string;
  status: 'pending' | 'running' | 'success' | 'error';
  timestamp: string;
  duration?: number;
  error?: string;
  details?: unknown;
  actor: string;
}

export const hasEnded = (session: Session): boolean => session.status === 'stopped' || session.status === 'error';
export type NewSession = Record<string, unknown>;
export type Download = { filename: string; size: number; timestamp: string };
