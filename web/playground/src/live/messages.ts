// What a viewer and the server tell each other. The other side is crates/sessions/src/live/messages.rs.

/** In the page's CSS pixels. */
export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

export type Prompt =
  | { kind: 'dialog'; type: string; message: string; suggestion: string }
  | { kind: 'files'; multiple: boolean }
  | { kind: 'signIn'; origin: string; realm: string; wasRefused: boolean };

export interface View {
  tabs: { id: string; url: string; title: string; owner?: string }[];
  tab: string | null;
  following: boolean;
  url: string;
  loading: boolean;
  crashed: boolean;
  canGoBack: boolean;
  canGoForward: boolean;
  prompt: Prompt | null;
  barrier: 'viewOnly' | 'testRunning' | null;
  control: 'nobody' | 'you' | 'another';
  waiting: number;
}

export type Highlight = Box & { serial: number };

export interface Menu {
  anchor: Box;
  options: { index: number; label: string; group: string; disabled: boolean; selected: boolean }[];
}

export interface Picked {
  serial: number;
  locator: string | null;
  anchor: Box | null;
}

export type Update =
  | ({ type: 'view' } & View)
  | ({ type: 'highlight' } & Highlight)
  | ({ type: 'menu' } & Menu)
  | { type: 'cursor'; cursor: string }
  | ({ type: 'picked' } & Picked)
  | { type: 'copied'; text: string }
  | { type: 'refused'; message: string }
  | { type: 'ended'; reason: string };

export type Look =
  | { type: 'drawn' }
  | { type: 'pick'; point: Point; serial: number }
  | { type: 'visible'; visible: boolean }
  | { type: 'show'; tab: string | null };

export type Errand =
  | { type: 'control'; take: boolean }
  | { type: 'navigate'; url: string }
  | { type: 'go'; step: 'back' | 'forward' | 'reload' }
  | { type: 'newTab' }
  | { type: 'closeTab'; tab: string }
  | { type: 'dialog'; accept: boolean; text?: string }
  | { type: 'signIn'; credentials: [username: string, password: string] | null };

export type Stroke = Pick<KeyboardEvent, 'key' | 'code' | 'location' | 'repeat'> & {
  down: boolean;
  keyCode: number;
  modifiers: number;
  altGraph: boolean;
  mac: boolean;
};

export type Input =
  | { type: 'move'; point: Point; modifiers: number }
  | ({ type: 'down' | 'up'; button: string; count: number; modifiers: number; mac: boolean } & Point)
  | { type: 'wheel'; point: Point; by: Point; modifiers: number }
  | ({ type: 'key' } & Stroke)
  | { type: 'insert' | 'compose' | 'paste'; text: string }
  | { type: 'letGo' }
  | { type: 'choose'; index: number }
  | { type: 'upload'; files: { name: string; size: number }[] };

export const LARGEST_UPLOAD_MB = 50;
export const LARGEST_TEXT_BYTES = 1 << 20;

export const isMac = /Mac|iPhone|iPad/.test(navigator.userAgent);

export const modifiersOf = ({ altKey, ctrlKey, metaKey, shiftKey }: KeyboardEvent | MouseEvent): number =>
  Number(altKey) | (Number(ctrlKey) << 1) | (Number(metaKey) << 2) | (Number(shiftKey) << 3);
