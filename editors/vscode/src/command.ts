// The `onebrowser` command.
import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { promisify } from 'node:util';
import * as vscode from 'vscode';

export const settings = (): vscode.WorkspaceConfiguration => vscode.workspace.getConfiguration('onebrowser');
export const executable = (): string => settings().get<string>('path') || 'onebrowser';

/** Runs it, and reads the JSON that it prints. */
export async function ask<Answer>(...args: string[]): Promise<Answer> {
  try {
    // Windows would look for the command in the working folder first, so that is not the workspace.
    const { stdout } = await promisify(execFile)(executable(), args, { cwd: homedir(), windowsHide: true });
    return JSON.parse(stdout) as Answer;
  } catch (cause) {
    const { code, stderr, message } = cause as NodeJS.ErrnoException & { stderr?: string };
    const missing = `There is no command ${executable()}. Install it, or give its path in the setting onebrowser.path.`;
    throw new Error(code === 'ENOENT' ? missing : stderr || message, { cause });
  }
}
