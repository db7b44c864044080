// A session's live view in a panel. Its stream passes through the extension, so the panel needs no key and no network,
// the server need not let anybody frame it, and a remote workspace needs no forwarded port.
import * as vscode from 'vscode';
import WebSocket from 'ws';
import type { Message } from '../panel/messages';
import { nameOf } from './browsers';
import type { Session } from './server';

const panels = new Map<string, vscode.WebviewPanel>();

function page(webview: vscode.Webview, files: vscode.Uri): string {
  const address = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(files, name)).toString();
  const { Dark, HighContrast } = vscode.ColorThemeKind;
  const theme = [Dark, HighContrast].includes(vscode.window.activeColorTheme.kind) ? 'dark' : 'light';
  const own = webview.cspSource;
  return `<!doctype html><html lang="en" data-theme="${theme}"><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src ${own}; style-src ${own} 'unsafe-inline'; font-src ${own}; img-src data: blob:">
    <link rel="stylesheet" href="${address('live.css')}">
    <body style="padding: 0"><div id="root"></div><script src="${address('live.js')}"></script>`;
}

function relayStream(panel: vscode.WebviewPanel, url: string): void {
  let current: { id: number; socket: WebSocket } | undefined;
  const tell = (message: Message): void => void panel.webview.postMessage(message);
  const hangUp = (): void => {
    current?.socket
      .removeAllListeners()
      .on('error', () => {})
      .terminate();
    current = undefined;
  };
  panel.webview.onDidReceiveMessage((message: Message) => {
    const { id } = message;
    if (message.type === 'open') {
      hangUp();
      const socket = new WebSocket(url);
      socket.binaryType = 'arraybuffer';
      socket.on('message', (data: ArrayBuffer, isBinary) =>
        tell({ id, type: 'message', data: isBinary ? data : Buffer.from(data).toString() }),
      );
      for (const type of ['open', 'close'] as const) socket.on(type, () => tell({ id, type }));
      current = { id, socket: socket.on('error', () => {}) };
    } else if (current?.id === id) {
      if (message.type === 'message') current.socket.send(message.data);
      else current.socket.close();
    }
  });
  // A hidden panel loses its page, and connects anew when it is shown.
  panel.onDidChangeViewState(() => panel.visible || hangUp());
  panel.onDidDispose(hangUp);
}

export function openLiveView(session: Session, extension: vscode.Uri): void {
  const open = panels.get(session.id);
  if (open) return open.reveal();
  const files = vscode.Uri.joinPath(extension, 'dist');
  const options = { enableScripts: true, localResourceRoots: [files] };
  const column = [...panels.values()].at(-1)?.viewColumn ?? vscode.ViewColumn.Beside;
  const panel = vscode.window.createWebviewPanel('onebrowser.live', nameOf(session), column, options);
  panels.set(session.id, panel);
  panel.onDidDispose(() => panels.delete(session.id));
  relayStream(panel, `${session.liveViewUrl}/stream`);
  panel.webview.html = page(panel.webview, files);
}
