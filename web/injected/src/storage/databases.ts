// An IndexedDB database as entries of JSON text: its schema under the empty name, and each record under [store, key].
import { decode, encode, type Encoded, Unsavable } from './values';

export type Entries = Record<string, string>;

interface Keyed {
  readonly name: string;
  readonly keyPath?: string;
  readonly keyPathArray?: string[];
}

/** As in Playwright's storageState. */
interface Schema {
  readonly name: string;
  readonly version: number;
  readonly stores: (Keyed & { autoIncrement: boolean; indexes: (Keyed & IDBIndexParameters)[] })[];
}

/** Matches `Reading` in crates/page/src/storage/read.rs. */
export interface Reading {
  /** Missing if the database is too large. */
  readonly entries?: Entries;
  /** The kind of value that was left out. */
  readonly unsavable?: string;
}

/** The page's own work goes on between batches. */
const BATCH = 200;

function done<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error ?? new Error());
  });
}

function keyed({ name, keyPath }: IDBObjectStore | IDBIndex): Keyed {
  return Array.isArray(keyPath) ? { name, keyPathArray: keyPath } : { name, keyPath: keyPath ?? undefined };
}

function schemaOf(database: IDBDatabase): Schema {
  const stores = [...database.objectStoreNames].map(name => {
    const store = database.transaction(name).objectStore(name);
    const indexes = [...store.indexNames]
      .map(index => store.index(index))
      .map(index => ({ ...keyed(index), multiEntry: index.multiEntry, unique: index.unique }));
    return { ...keyed(store), autoIncrement: store.autoIncrement, indexes };
  });
  return { name: database.name, version: database.version, stores };
}

async function* recordsOf(database: IDBDatabase, name: string): AsyncGenerator<[IDBValidKey, unknown]> {
  for (let after: IDBKeyRange | undefined; ;) {
    const store = database.transaction(name).objectStore(name);
    const [keys, values] = await Promise.all([done(store.getAllKeys(after, BATCH)), done(store.getAll(after, BATCH))]);
    for (const [at, key] of keys.entries()) yield [key, values[at]];
    if (keys.length < BATCH) return;
    after = IDBKeyRange.lowerBound(keys.at(-1), true);
  }
}

export async function readDatabase(name: string, largest: number): Promise<Reading> {
  const opening = indexedDB.open(name);
  // It was deleted just now, and must not come back empty.
  opening.onupgradeneeded = () => opening.transaction?.abort();
  const database = await done(opening);
  database.onversionchange = () => database.close();
  try {
    const entries: Entries = { '': JSON.stringify(schemaOf(database)) };
    let [size, unsavable] = [0, undefined as string | undefined];
    for (const store of database.objectStoreNames) {
      for await (const [key, value] of recordsOf(database, store)) {
        try {
          const place = JSON.stringify([store, await encode(key, largest)]);
          size += place.length + (entries[place] = JSON.stringify(await encode(value, largest))).length;
        } catch (error) {
          if (!(error instanceof Unsavable)) throw error;
          unsavable = error.message;
        }
        if (size > largest) return {};
      }
    }
    return { entries, unsavable };
  } finally {
    database.close();
  }
}

async function decodeRecord([place, json]: [string, string]): Promise<[string, IDBValidKey, unknown]> {
  const [store, key] = JSON.parse(place) as [string, Encoded];
  return [store, (await decode(key)) as IDBValidKey, await decode(JSON.parse(json) as Encoded)];
}

function fill(upgrade: IDBTransaction, schema: Schema, records: Entries): void {
  for (const { name, keyPath, keyPathArray, autoIncrement, indexes } of schema.stores) {
    const store = upgrade.db.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
    for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? '', index);
  }
  const [anyStore] = schema.stores;
  let decoded: PromiseSettledResult<[string, IDBValidKey, unknown]>[] | undefined;
  void Promise.allSettled(Object.entries(records).map(decodeRecord)).then(results => (decoded = results));
  const write = (): void => {
    if (!anyStore) return;
    // Importing a key takes a while, and a transaction lasts only as long as it has requests.
    if (!decoded) return void (upgrade.objectStore(anyStore.name).count().onsuccess = write);
    for (const [name, key, value] of decoded.flatMap(result => ('value' in result ? [result.value] : []))) {
      try {
        const store = upgrade.objectStore(name);
        store.put(value, store.keyPath === null ? key : undefined).onerror = event => event.preventDefault();
      } catch {
        // A session with another version of the database saved it. The rest is still good.
      }
    }
  };
  write();
}

/** All is written in the upgrade, which the page's own `open` waits for. False if the database exists already. */
export async function restoreDatabase({ '': json, ...records }: Entries): Promise<boolean> {
  if (!json) return false;
  const schema = JSON.parse(json) as Schema;
  const opening = indexedDB.open(schema.name, schema.version);
  let isNew = false;
  opening.onupgradeneeded = ({ oldVersion }) => {
    isNew = oldVersion === 0;
    if (opening.transaction && isNew) fill(opening.transaction, schema, records);
    else opening.transaction?.abort();
  };
  (await done(opening)).close();
  return isNew;
}
