// Where elements are on the visible screen. Nothing here scrolls.
import { type Box, boxThroughFrame, labelsOf } from '../aim';
import { isVisible } from '../dom';
import { elementFor } from '../identity';

export function onScreen({ x, y, width, height }: Box): Box {
  return { x: x - (visualViewport?.offsetLeft ?? 0), y: y - (visualViewport?.offsetTop ?? 0), width, height };
}

export function shownBox(id: number): Box | null {
  const element = elementFor(id);
  const surface = [element, ...labelsOf(element)].find(isVisible);
  return surface ? onScreen(surface.getBoundingClientRect()) : null;
}

export function shownThroughFrame(ownerId: number, box: Box): Box {
  return onScreen(boxThroughFrame(ownerId, box));
}
