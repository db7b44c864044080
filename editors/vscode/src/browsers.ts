// The Browsers view: sessions with their tabs, and failed tests.
import fs from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { Server, Session } from './server';

const { Expanded, Collapsed, None } = vscode.TreeItemCollapsibleState;
const KINDS: Record<Session['kind'], string> = {
  shared: 'Shared browser',
  extra: 'Extra browser',
  isolated: 'Isolated browser',
  test: 'Playwright script',
  api: 'API session',
};

export interface Row extends vscode.TreeItem {
  readonly session?: Session;
  readonly children?: Row[];
}

export const nameOf = (session: Session): string => session.test?.title ?? KINDS[session.kind];

function folders(): string[] {
  const paths = (vscode.workspace.workspaceFolders ?? []).map(folder => folder.uri.fsPath);
  return paths.filter(fs.existsSync).map(folder => fs.realpathSync(folder));
}

/** The open folder whose agents have this workspace: that is the folder itself, or the git root around it. */
function folderIn(workspace: string | null | undefined): string | undefined {
  return folders().find(folder => workspace && (folder + path.sep).startsWith(workspace + path.sep));
}

export const folderFor = (session: Session): string | undefined => folderIn(session.workspace) ?? folders()[0];

function rowOf(session: Session, isActive: boolean): Row {
  const { id, test, workspace, tabs } = session;
  const place = test ? `${path.basename(test.file)}:${test.line}` : session.profileName;
  const elsewhere = workspace && !folderIn(workspace) && `in ${path.basename(workspace)}`;
  const icon = test?.error
    ? new vscode.ThemeIcon('error', new vscode.ThemeColor('testing.iconFailed'))
    : new vscode.ThemeIcon(isActive ? 'target' : test ? 'beaker' : 'browser');
  const children = tabs.map(tab => ({
    id: `${id} ${tab.id}`,
    label: tab.title || tab.url,
    description: tab.owner ?? undefined,
    tooltip: tab.url,
    iconPath: new vscode.ThemeIcon('globe'),
    command: { command: 'onebrowser.watch', title: 'Open Live View', arguments: [{ session }] },
  }));
  return {
    id: `${id} ${!!test?.error}`,
    session,
    children,
    label: nameOf(session),
    description: [isActive && 'active', place, elsewhere].filter(Boolean).join(' · '),
    tooltip: test?.error ?? `${id}\nOpened by ${session.openedBy}`,
    iconPath: icon,
    collapsibleState: children.length === 0 ? None : test ? Collapsed : Expanded,
    contextValue: ['session', test && 'test', !isActive && session.kind !== 'isolated' && 'choosable'].join(),
  };
}

function rowsOf(all: Session[]): Row[] {
  const isOurs = (session: Session): boolean => !!folderIn(session.workspace);
  const sessions = all.toSorted((a, b) => Number(isOurs(b)) - Number(isOurs(a)));
  const active =
    sessions.find(session => session.activeIn?.some(folderIn)) ??
    sessions.find(session => session.kind === 'shared' && isOurs(session));
  const rows = sessions.map(session => rowOf(session, session === active));
  const failed = rows.filter(row => row.session?.test?.error);
  const group = { id: 'failed', label: 'Failed tests', description: `${failed.length}`, collapsibleState: Expanded };
  return [...rows.filter(row => !failed.includes(row)), ...(failed.length > 0 ? [{ ...group, children: failed }] : [])];
}

export function showBrowsers(server: Server): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let shown = '';
  // VS Code loses a click that comes during a refresh, and each action of an agent changes its session.
  const refreshIfNeeded = (): void => {
    const looks = JSON.stringify(rowsOf(server.sessions), (key, value: unknown) => (key === 'session' ? null : value));
    if (looks !== shown) changed.fire();
    shown = looks;
  };
  return vscode.Disposable.from(
    server.onDidChange(refreshIfNeeded),
    vscode.window.registerTreeDataProvider<Row>('onebrowser.browsers', {
      onDidChangeTreeData: changed.event,
      getTreeItem: row => row,
      getChildren: row => (row ? row.children : rowsOf(server.sessions)),
    }),
  );
}

/** To the line on which it failed, if its error names one in its own file. */
export async function goToTest({ test }: Session): Promise<void> {
  if (!test) return;
  const failedAt = parseInt(test.error?.split(`${test.file}:`)[1] ?? '');
  const start = new vscode.Position(Math.max((failedAt || test.line) - 1, 0), 0);
  await vscode.window.showTextDocument(vscode.Uri.file(test.file), {
    selection: new vscode.Range(start, start),
    viewColumn: vscode.ViewColumn.One,
  });
}
