// Joins the parts to VS Code's commands, settings and list of MCP servers.
import * as vscode from 'vscode';
import { folderFor, goToTest, type Row, showBrowsers } from './browsers';
import { executable, settings } from './command';
import { openLiveView } from './live-view';
import { connectPlaywright, disconnectPlaywright, isPlaywrightConnected } from './playwright';
import { Server, type Session } from './server';

export async function activate({ subscriptions, extensionUri }: vscode.ExtensionContext): Promise<void> {
  const server = new Server();
  const mcpChanged = new vscode.EventEmitter<void>();

  async function start(): Promise<void> {
    if (!settings().get('connectPlaywright')) disconnectPlaywright();
    try {
      const variables = await server.start();
      if (settings().get('connectPlaywright') && !isPlaywrightConnected()) connectPlaywright(variables);
    } catch (error) {
      void vscode.window.showErrorMessage((error as Error).message);
    }
  }

  function mcpServers(): vscode.McpServerDefinition[] {
    const definition = new vscode.McpStdioServerDefinition('onebrowser', executable(), ['mcp']);
    definition.cwd = vscode.workspace.workspaceFolders?.[0]?.uri;
    return [definition];
  }

  const onRow = (name: string, act: (session: Session) => unknown): vscode.Disposable =>
    vscode.commands.registerCommand(`onebrowser.${name}`, (row?: Row) => row?.session && act(row.session));

  subscriptions.push(
    server,
    showBrowsers(server),
    vscode.commands.registerCommand('onebrowser.start', start),
    onRow('watch', session => openLiveView(session, extensionUri)),
    onRow('activate', session => server.call('activateSession', { id: session.id, workspace: folderFor(session) })),
    onRow('goToTest', goToTest),
    onRow('close', ({ id }) => server.call('close', { id })),
    vscode.lm.registerMcpServerDefinitionProvider('onebrowser', {
      onDidChangeMcpServerDefinitions: mcpChanged.event,
      provideMcpServerDefinitions: mcpServers,
    }),
    vscode.workspace.onDidChangeConfiguration(change => {
      if (change.affectsConfiguration('onebrowser.path')) {
        disconnectPlaywright();
        mcpChanged.fire();
      }
      if (change.affectsConfiguration('onebrowser')) void start();
    }),
  );
  await start();
}
