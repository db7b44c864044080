import type { Session } from '../api/types';

export type Provider = Session['provider'];

export const providerNames: Record<Provider, string> = {
  local: 'The server’s machine',
  cdp: 'CDP URL',
  anchor: 'Anchor Browser',
  kubernetes: 'Kubernetes',
};
