import { useCallback, useEffect, useState } from 'react';
import { messageOf } from '../lib/errors';

interface Loaded<Data> {
  data?: Data;
  error?: string;
  reload: () => void;
}

/** Calls `load`, which must not change between renders, and again on `reload`. The last data stays meanwhile. */
export function useLoaded<Data>(load: () => Promise<Data>): Loaded<Data> {
  const [state, setState] = useState<Omit<Loaded<Data>, 'reload'>>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isLatest = true;
    load().then(
      data => isLatest && setState({ data }),
      (error: unknown) => isLatest && setState({ error: messageOf(error) }),
    );
    return () => void (isLatest = false);
  }, [load, round]);
  return { ...state, reload: useCallback(() => setRound(last => last + 1), []) };
}
