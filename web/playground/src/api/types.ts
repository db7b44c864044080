import type { components } from '../../generated/api';

export type Schemas = components['schemas'];

export type Session = Omit<Schemas['Session'], 'cdpUrl'>;
export type NewSession = Schemas['CreateSession'];
export type Action = Schemas['Action'];
export type Download = Schemas['Download'];

export const hasEnded = (session: Session): boolean => session.status === 'stopped' || session.status === 'error';
