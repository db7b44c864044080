// No request that Schemathesis makes up from the OpenAPI document may get a 5xx. Run it with `make test-api`.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { chromium, Home, root } from './support.mjs';

test('Schemathesis finds no server error, and no reply that the document does not allow', async context => {
  const home = Home.for(context);
  // Made-up URLs and proxies must lead nowhere.
  const offline = `${home.path}/offline-headless-shell`;
  fs.writeFileSync(offline, `#!/bin/sh\nexec ${chromium} --host-resolver-rules='MAP * ~NOTFOUND' "$@"\n`, { mode: 0o755 });
  home.env.ONEBROWSER_CHROME = offline;
  await home.serve(['--max-sessions', '20']);
  const [open, stopped] = [await home.session({ initialUrl: 'data:,open' }), await home.session({ initialUrl: 'data:,stopped' })];
  await home.rest('DELETE', `/sessions/${stopped.id}`);
  const { url, token } = home.server;
  for (const id of [undefined, stopped.id, open.id]) {
    // With a real id, the calls get past the 404. Those that would end the session are left out.
    fs.writeFileSync(`${home.workspace}/schemathesis.toml`, id ? `[parameters]\n"path.id" = "${id}"\n` : '');
    const only = id ? ['--include-path-regex', 'sessions/\\{id\\}', '--exclude-method', 'DELETE'] : [];
    const run = spawn(`${root}/tests/.venv/bin/schemathesis`, [
      'run', `${url}/openapi.json`, '--header', `Authorization: Bearer ${token}`, '--seed', '1', '--max-examples', '30',
      '--checks', 'not_a_server_error,response_schema_conformance,content_type_conformance',
      '--phases', 'examples,coverage,fuzzing', '--suppress-health-check', 'all', ...only,
    ], { cwd: home.workspace, stdio: 'inherit' });
    assert.deepEqual(await once(run, 'exit'), [0, null]);
  }
});
