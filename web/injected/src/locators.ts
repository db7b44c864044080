// Playwright's selector engines. They are large, so a frame gets them only when a selector is first used in it.
import { Ivya } from 'ivya';

export type QueryAll = (selector: string) => Element[];

const ivya = Ivya.create({ browser: 'chromium', testIdAttribute: 'data-testid' });

globalThis.onebrowserQuery = selector => ivya.querySelectorAll(ivya.parseSelector(selector), document);
