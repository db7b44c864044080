/** One step of the live view's stream, between the panel and the extension. `id` counts the panel's connections. */
export type Message = { id: number } & ({ type: 'open' | 'close' } | { type: 'message'; data: string | ArrayBuffer });
