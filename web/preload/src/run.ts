// The `onebrowser run` that this process is under.

/** Matches `Handover` in crates/server/src/runs/mod.rs. */
export interface Run {
  /** Goes back to the server as it is. */
  readonly ticket: { readonly options: { readonly profile: string | null } };
  readonly socket: string;
  readonly binary: string;
  readonly hold: boolean;
  /** It is an editor, which may outlast the server. */
  readonly ide: boolean;
  /** Our browsers, for where the pinned ones are missing. */
  readonly headless: string | null;
  readonly full: string | null;
}

export const VARIABLE = 'ONEBROWSER_RUN';
