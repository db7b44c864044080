import type { CSSProperties } from 'react';
import type { Box, Size } from './messages';

/** Where a box of the page is over its picture. */
export function placed({ x, y, width, height }: Box, page: Size): CSSProperties {
  const [across, down] = [page.width, page.height].map(whole => (part: number) => `${(100 * part) / whole}%`);
  return { left: across!(x), top: down!(y), width: across!(width), height: down!(height) };
}
