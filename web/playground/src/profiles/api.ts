import { api, unwrap } from '../api/client';
import type { Schemas } from '../api/types';
import { plural } from '../lib/format';

export type Profile = Schemas['Profile'];
export type ProfileSummary = Schemas['ProfileSummary'];
export type ProfileEdit = Schemas['ProfileEdit'];
export type Approval = Schemas['Approval'];

const ALL = '/api/browser-automation/profiles';
const ONE = `${ALL}/{name}` as const;
/** In base64 it still fits in the largest body. */
const LARGEST_FILE_MB = 11;

const named = (name: string): { params: { path: { name: string } } } => ({ params: { path: { name } } });

export const listProfiles = async (): Promise<ProfileSummary[]> => (await unwrap(api.GET(ALL))).profiles;
export const readProfile = async (name: string): Promise<Profile> => (await unwrap(api.GET(ONE, named(name)))).profile;
export const createProfile = (body: ProfileEdit): Promise<unknown> => api.POST(ALL, { body });
export const updateProfile = (name: string, body: ProfileEdit): Promise<unknown> =>
  api.PUT(ONE, { ...named(name), body });
export const deleteProfile = (name: string): Promise<unknown> => api.DELETE(ONE, named(name));

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(',')[1] ?? '');
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

/** Returns what was imported, in words. */
export async function importFile(name: string, file: File): Promise<string> {
  if (file.size > LARGEST_FILE_MB << 20) throw new Error(`${file.name} is larger than ${LARGEST_FILE_MB} MB.`);
  const request = { ...named(name), body: { base64: await base64Of(file) } };
  if (/\.json$/i.test(file.name)) {
    const { cookies, origins } = await unwrap(api.POST(`${ONE}/state`, request));
    return `Imported ${plural(cookies, 'cookie')}, and the storage of ${plural(origins, 'origin')}.`;
  }
  const { added, updated, skipped } = await unwrap(api.POST(`${ONE}/credentials`, request));
  return `Added ${plural(added, 'credential')}, updated ${updated}, and skipped ${plural(skipped, 'row')} without a password.`;
}

export const listApprovals = async (): Promise<Approval[]> =>
  (await unwrap(api.GET('/api/browser-automation/approvals'))).approvals;
export const answerApproval = (id: string, allow: boolean): Promise<unknown> =>
  api.POST('/api/browser-automation/approvals/{id}', { params: { path: { id } }, body: { allow } });
