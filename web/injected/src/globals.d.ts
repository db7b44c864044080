/* eslint-disable no-var -- only `var` declares a property of globalThis */
// All live in our isolated world, where the page cannot see them.
declare var onebrowser: object | undefined;
declare var onebrowserQuery: import('./locators').QueryAll | undefined;
declare var onebrowserLocator: import('./locators').ToLocator | undefined;
