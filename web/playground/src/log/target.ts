import type { Action } from '../api/types';

const REF = /^\W*(?:(?:aria-)?ref=)?e\d+\W*$/;
const BY_ROLE = /^getByRole\(['"](\w+)['"], \{ name: ['"]([^'"\\]*)['"](?:, exact: true)? \}\)$/;

/** The locator of the element that the action names, once it has ended. */
export const locatorOf = ({ page, target }: Action): string | undefined =>
  page?.elements.find(used => used.target === target)?.locator as string | undefined;

/** A ref such as `e12` tells a person nothing, so the element is named in its place. */
export function targetOf(action: Action): string {
  const target = REF.test(action.target) ? (locatorOf(action) ?? action.target) : action.target;
  return target.replace(BY_ROLE, '$1 "$2"');
}
