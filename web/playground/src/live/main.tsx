// The page at /live/{id}/{key}. It has no sign-in, so it must not use ../store or ../api/client.

import { mount } from '../ui';
import { LiveView } from './LiveView';

mount(
  <main className="flex h-full flex-col">
    <h1 className="sr-only">Live view</h1>
    <LiveView url={location.href} />
  </main>,
);
