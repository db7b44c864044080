// IndexedDB's keys and values as JSON, in the encoding of Playwright's storageState. A container is a list that starts
// with its tag, such as ["o", name, value, ...], and any other object is one field named by its tag. The tags blob,
// key and view are our own.

type Bytes = string;
interface Leaves {
  v?: string;
  ref?: number;
  bi?: string;
  d?: string | null;
  u?: string;
  r?: { p: string; f: string };
  e?: { n: string; m: string; s?: string };
  ab?: { b: Bytes };
  ta?: { b: Bytes; k: keyof typeof ARRAYS };
  view?: Bytes;
  blob?: { b: Bytes; type: string; name?: string; lastModified?: number };
  key?: { jwk: JsonWebKey; algorithm: Algorithm; usages: KeyUsage[] };
}
export type Encoded = string | number | boolean | Leaves | Encoded[];

const ARRAYS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};
/** More arguments than this could overflow the stack. */
const CHUNK = 8192;

/** Its message names the kind of value. */
export class Unsavable extends Error {}

function toBase64(buffer: ArrayBufferLike, offset = 0, length = buffer.byteLength): Bytes {
  const bytes = new Uint8Array(buffer, offset, length);
  let binary = '';
  for (let at = 0; at < length; at += CHUNK) binary += String.fromCharCode(...bytes.subarray(at, at + CHUNK));
  return btoa(binary);
}

const fromBase64 = (text: Bytes): ArrayBuffer => Uint8Array.from(atob(text), one => one.charCodeAt(0)).buffer;

async function encodeLeaf(value: object, largest: number): Promise<Leaves> {
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof Error) return { e: { n: value.name, m: value.message, s: value.stack } };
  if (value instanceof ArrayBuffer) return { ab: { b: toBase64(value) } };
  if (value instanceof Blob) {
    if (value.size > largest) throw new Unsavable('a file that is too large');
    const { name, lastModified } = value as Partial<File>;
    return { blob: { b: toBase64(await value.arrayBuffer()), type: value.type, name, lastModified } };
  }
  if (ArrayBuffer.isView(value)) {
    const b = toBase64(value.buffer, value.byteOffset, value.byteLength);
    const k = (Object.keys(ARRAYS) as (keyof typeof ARRAYS)[]).find(name => value instanceof ARRAYS[name]);
    if (k) return { ta: { b, k } };
    if (value instanceof DataView) return { view: b };
  }
  if (value.constructor.name !== 'CryptoKey') throw new Unsavable(`a ${value.constructor.name}`);
  const key = value as CryptoKey;
  if (!key.extractable) throw new Unsavable('a non-extractable key');
  return { key: { jwk: await crypto.subtle.exportKey('jwk', key), algorithm: key.algorithm, usages: key.usages } };
}

/** `largest` is the most bytes that a blob may have. */
export async function encode(value: unknown, largest: number, met = new Map<object, number>()): Promise<Encoded> {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'bigint') return { bi: String(value) };
  if (Object.is(value, -0)) return { v: '-0' };
  if (typeof value === 'number') return Number.isFinite(value) ? value : { v: String(value) };
  if (!(value instanceof Object)) return { v: value === null ? 'null' : 'undefined' };
  const ref = met.get(value);
  if (ref) return { ref };
  let encoded: Encoded[], parts: unknown[];
  if (Array.isArray(value)) [encoded, parts] = [['a'], value];
  else if (value instanceof Set) [encoded, parts] = [['s'], [...(value as Set<unknown>)]];
  else if (value instanceof Map) [encoded, parts] = [['m'], [...(value as Map<unknown, unknown>)].flat()];
  else if (Object.getPrototypeOf(value) === Object.prototype) [encoded, parts] = [['o'], Object.entries(value).flat()];
  else return encodeLeaf(value, largest);
  met.set(value, met.size + 1);
  for (const part of parts) encoded.push(await encode(part, largest, met));
  return encoded;
}

function decodeLeaf({ v, bi, d, u, r, e, ab, ta, view, blob, key }: Leaves): unknown {
  if (v) return v === 'undefined' ? undefined : v === 'null' ? null : Number(v);
  if (bi) return BigInt(bi);
  if (d !== undefined) return new Date(d ?? NaN);
  if (r) return new RegExp(r.p, r.f);
  if (e) return Object.assign(new Error(e.m), { name: e.n, stack: e.s });
  if (ab) return fromBase64(ab.b);
  if (ta) return new ARRAYS[ta.k](fromBase64(ta.b));
  if (view !== undefined) return new DataView(fromBase64(view));
  if (key) return crypto.subtle.importKey('jwk', key.jwk, key.algorithm, true, key.usages);
  if (blob?.name !== undefined) return new File([fromBase64(blob.b)], blob.name, blob);
  return blob ? new Blob([fromBase64(blob.b)], blob) : u;
}

export async function decode(encoded: Encoded, met: unknown[] = []): Promise<unknown> {
  if (typeof encoded !== 'object') return encoded;
  if (!Array.isArray(encoded)) return encoded.ref ? met[encoded.ref - 1] : decodeLeaf(encoded);
  const [tag, ...parts] = encoded;
  const value = tag === 'a' ? [] : tag === 's' ? new Set() : tag === 'm' ? new Map() : {};
  met.push(value);
  let name: unknown;
  for (const [at, encodedPart] of parts.entries()) {
    const part = await decode(encodedPart, met);
    if (Array.isArray(value)) (value as unknown[]).push(part);
    else if (value instanceof Set) value.add(part);
    else if (at % 2 === 0) name = part;
    else if (value instanceof Map) value.set(name, part);
    else Object.defineProperty(value, name as string, { value: part, enumerable: true, configurable: true });
  }
  return value;
}
