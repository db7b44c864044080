/** Saves data as a file. It loses its type on the way, so that no browser renders it on our origin. */
export function saveFile(name: string, data: Blob): void {
  const href = URL.createObjectURL(new Blob([data], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  // Some browsers read it only after asking where to save.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
