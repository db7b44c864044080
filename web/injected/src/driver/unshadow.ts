// A form's fields shadow its properties (`<input name=parentNode>`), in our world too. So the build makes our code and
// Ivya's read these properties under a second name, which this defines.
import names from '../form-shadowed.json';

export function unshadowed(name: string): string {
  return `${name}$`;
}

for (const { prototype } of [
  Node,
  Element,
  Attr,
  CharacterData,
  Text,
  Document,
  DocumentFragment,
  ShadowRoot,
  Range,
  DOMTokenList,
]) {
  for (const name of names) {
    const property = Object.getOwnPropertyDescriptor(prototype, name);
    if (property && !Object.hasOwn(prototype, unshadowed(name)))
      Object.defineProperty(prototype, unshadowed(name), property);
  }
}
