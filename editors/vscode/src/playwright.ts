// The Playwright extension gives its processes this extension host's environment, so that is where it is connected.
// Nothing is stored: without us, it works as it did before.
import * as vscode from 'vscode';
import type { Variables } from './server';

/** What the variables that we have set were before. */
const originals = new Map<string, string | undefined>();

export const isPlaywrightConnected = (): boolean => originals.size > 0;

/** Its test server lives on with the environment that it was started in. */
function restartItsProcesses(): void {
  if (!vscode.extensions.getExtension('ms-playwright.playwright')?.isActive) return;
  void vscode.commands.executeCommand('pw.extension.command.closeBrowsers');
  void vscode.commands.executeCommand('testing.refreshTests');
}

export function connectPlaywright(variables: Variables): void {
  for (const [name, value] of Object.entries(variables)) {
    originals.set(name, process.env[name]);
    process.env[name] = value;
  }
  restartItsProcesses();
  if (vscode.workspace.getConfiguration('playwright').get<Variables>('env')?.NODE_OPTIONS !== undefined)
    void vscode.window.showWarningMessage('Playwright cannot use onebrowser while playwright.env sets NODE_OPTIONS.');
}

export function disconnectPlaywright(): void {
  if (!isPlaywrightConnected()) return;
  for (const [name, value] of originals) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  originals.clear();
  restartItsProcesses();
}
