// Restores and reads a site's storage, in an isolated world. crates/page/src/storage calls these functions.
import { type Entries, type Reading, readDatabase, restoreDatabase } from './databases';

/** Tells Rust of one area of an offer, and whether it was restored or was in use already. */
declare function onebrowserRestored(json: string): void;

interface Offer {
  readonly id: number;
  readonly url: string;
  readonly areas: readonly (readonly [database: string | null, entries: Entries])[];
}

function hasStorage(): boolean {
  return origin === location.origin; // not in a sandbox
}

/** Runs at the start of every document in the tab, until Rust hears that the one it is meant for has come. */
export function restore({ id, url, areas }: Offer): void {
  if (location.href.split('#')[0] !== url || !hasStorage()) return;
  for (const [area, [database, entries]] of areas.entries()) {
    const report = (restored: boolean): void => onebrowserRestored(JSON.stringify({ id, area, restored }));
    if (database !== null) {
      restoreDatabase(entries).then(report, () => report(false));
      continue;
    }
    report(true); // first, so that Rust does not take the writes for the page's
    // The shortest first: what several sessions have saved may not all fit.
    for (const [name, json] of Object.entries(entries).sort(([, a], [, b]) => a.length - b.length)) {
      try {
        // Another tab, or a test's init script, may have come first.
        if (localStorage.getItem(name) === null) localStorage.setItem(name, JSON.parse(json) as string);
      } catch {
        break;
      }
    }
  }
}

/** Matches `Wanted` and `SiteReading` in crates/page/src/storage/read.rs. */
interface Wanted {
  readonly localStorage: boolean;
  readonly allDatabases: boolean;
  readonly databases: readonly string[];
  readonly except: readonly string[];
  readonly largest: number;
}

export async function read(site: string, wanted: Wanted): Promise<string> {
  if (!site.startsWith(`${origin}/`)) throw new Error('another site');
  const existing = (await indexedDB.databases()).map(({ name }) => name ?? '');
  const databases: [string, Reading][] = [];
  for (const name of existing) {
    if ((wanted.allDatabases || wanted.databases.includes(name)) && !wanted.except.includes(name))
      databases.push([name, await readDatabase(name, wanted.largest)]);
  }
  const items = (): Entries =>
    Object.fromEntries(
      Array.from({ length: localStorage.length }, (_, at) => localStorage.key(at) ?? '').map(name => [
        name,
        JSON.stringify(localStorage.getItem(name)),
      ]),
    );
  return JSON.stringify({ existing, databases, localStorage: wanted.localStorage ? items() : null });
}
